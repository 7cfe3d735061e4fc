"""`calibrum schema`."""

import json

from calibrum.cli.plugins import LocalFiles


def schema(files: LocalFiles = None) -> None:
    """Print a JSON Schema of study files, with which an editor completes and checks them.

    Save it as study.schema.json, and begin the study with the line: #:schema ./study.schema.json
    """
    from calibrum.loading.registry import Registry
    from calibrum.manual.schema import study_schema

    print(json.dumps(study_schema(Registry(files or [])), indent=2))
