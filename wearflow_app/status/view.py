"""What the dashboard's and the outputs' views of the topics share."""

import threading

from wearflow_app.status.pipeline import Link, Pipeline


class PipelineView:
    """One lock guards the pipeline, and all that a subclass keeps beside it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._lock = pipeline, threading.Lock()

    @property
    def link(self) -> Link:
        return self._pipeline.link

    @link.setter
    def link(self, link: Link) -> None:
        with self._lock:
            self._pipeline.link = link
