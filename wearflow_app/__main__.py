from wearflow_app.cli import main

main(prog_name="wearflow")
