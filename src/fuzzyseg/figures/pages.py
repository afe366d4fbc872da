"""Self-contained HTML pages, which all extend base.html.jinja."""

import base64

import jinja2


def rendered(package: str, template: str, **values: object) -> str:
    """Every value is escaped, so that a user's text stays text."""
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(each, ".") for each in (package, "fuzzyseg.figures")]
    )
    return jinja2.Environment(loader=loader, autoescape=True).get_template(template).render(values)


def data_uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
