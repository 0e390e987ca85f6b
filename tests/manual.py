"""Reading the manual's pages."""

import re

from tests.support import ROOT

DOCS = ROOT / "docs"


def text_of(page):
    return (DOCS / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def keys(*models):
    return [field.alias or name for model in models for name, field in model.model_fields.items()]
