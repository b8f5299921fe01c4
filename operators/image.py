"""From frames to inspections: assemble, route by kind, then segment, describe and fuse."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from operators.keyed import per_key
from operators.outcome import Outcome, Traced, try_flat_map
from wearflow.recordings.photo import Photo, decode_photo
from wearflow.records.frames import FramePart, PartHeader
from wearflow.records.results import InspectionRecord
from wearflow.settings.catalogue import ByToolType
from wearflow.vision import inspection
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.model import ImageModel
from wearflow.vision.photos.assembly import FORMAT, FrameAssembler
from wearflow.vision.results import Inspection

ImageModels = Mapping[str, ByToolType[ImageModel]]
"""By kind."""


@dataclass(frozen=True)
class Job:
    """A photo on its way through the steps. It never leaves its worker."""

    header: PartHeader
    photo: Photo
    model: ImageModel | None
    edges: list[inspection.Edge] = field(default_factory=list)
    finding: inspection.Finding | str = ""
    """Once it is set, to a result or to a problem in words, the remaining steps pass."""

    def record(self) -> InspectionRecord:
        result = Inspection(self.photo, self.finding, self.header.pixel_size_um)
        return result.record(self.header, self.model.id if self.model else None)


@operator
def assemble(step_id: str, up: Stream[Traced[FramePart]]) -> Outcome[FramePart]:
    return per_key("per_tool", up, lambda part: part.header.tool, FrameAssembler, FORMAT)


@operator
def inspect(step_id: str, up: Stream[Traced[FramePart]], models: ImageModels) -> Outcome[Job]:
    opened = try_flat_map("open", up, lambda frame: [_open(frame, models)])
    routed = op.branch("route", opened.oks, lambda traced: traced.item.header.kind == "insert")
    inserts, microtools = _analyse("insert", routed.trues), _analyse("microtool", routed.falses)
    errs = op.merge("errs", opened.errs, inserts.errs, microtools.errs)
    return Outcome(op.merge("oks", inserts.oks, microtools.oks), errs)


@operator
def summarise(step_id: str, up: Stream[Traced[Job]]) -> Outcome[InspectionRecord]:
    return try_flat_map("record", up, lambda job: [job.record()])


@operator
def _analyse(step_id: str, up: Stream[Traced[Job]]) -> Outcome[Job]:
    segmented = try_flat_map(
        "segment", up, _step(lambda m, job: replace(job, edges=inspection.segment(m, job.photo)))
    )
    described = try_flat_map(
        "describe", segmented.oks, _step(lambda m, job: replace(job, edges=inspection.describe(m, job.edges)))
    )
    fused = try_flat_map(
        "fuse", described.oks, _step(lambda m, job: replace(job, finding=inspection.fuse(m, job.edges)))
    )
    return Outcome(fused.oks, op.merge("errs", segmented.errs, described.errs, fused.errs))


def _step(work: Callable[[ImageModel, Job], Job]) -> Callable[[Job], list[Job]]:
    def guarded(job: Job) -> list[Job]:
        try:
            return [job if job.finding or job.model is None else work(job.model, job)]
        except UnusablePhoto as problem:
            return [replace(job, finding=str(problem))]

    return guarded


def _open(frame: FramePart, models: ImageModels) -> Job:
    header, photo = frame.header, decode_photo(frame.data)
    offered = (
        by_type.pick(header.tool_type) for kind, by_type in models.items() if header.kind in (None, kind)
    )
    fitting = [model for model in offered if model]
    if not fitting:
        return Job(header, photo, None, finding=f"no {header.kind or 'image'} model serves this tool")
    model = fitting[0] if len(fitting) == 1 else max(fitting, key=lambda model: model.resemblance(photo))
    return Job(header.model_copy(update={"kind": model.kind}), photo, model)
