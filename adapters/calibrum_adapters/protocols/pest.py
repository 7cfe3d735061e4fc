"""A model that was set up for PEST."""

import re

from calibrum import InputError, suggest
from calibrum_adapters.command import Command
from calibrum_adapters.protocols.pest_templates import PestTemplate


class Pest(Command):
    """Runs a program whose `templates` are PEST's .tpl files. Outputs may name .ins files."""

    def _load_templates(self) -> dict[str, PestTemplate]:
        templates = {name: PestTemplate(path) for name, path in self.templates.items()}
        # A parameter has one value everywhere, so its narrowest field sets its digits.
        fields = [field for template in templates.values() for field in template.fields]
        narrowest = {field.name: field for field in sorted(fields, key=lambda f: -f.width)}
        for template in templates.values():
            template.narrowest = narrowest
        return templates

    def check_names(self, names: list[str]) -> None:
        unused = {name.lower(): name for name in names}
        known = set(unused)
        if len(known) < len(names):
            raise InputError(f"PEST ignores letter case, so it cannot tell {names} apart")
        for path in self.templates.values():
            for field in PestTemplate(path).fields:
                name = field.name if field.name in known else re.sub(r"_\d+$", "", field.name)
                if name not in known:
                    hint = suggest(field.name, names)
                    raise InputError(f"{field.place}: '{field.name}' is not a parameter; {hint}")
                unused.pop(name, None)
        if unused:
            name = next(iter(unused.values()))
            raise InputError(f"the solver never receives '{name}': no template has a field for it")
