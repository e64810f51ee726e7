"""The labelling config of a Label Studio project that shows our tasks."""

from collections.abc import Iterable, Iterator
from typing import IO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.corpora.label_studio import CODES, LABELS, TEXT, control_name


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    """It offers every label, value and relation of the scheme, and any others that the documents have."""
    kinds = dict.fromkeys(relation.name for relation in (options.scheme.relations if options.scheme else ()))
    coded = False

    def noted() -> Iterator[Document]:
        nonlocal coded
        for document in documents:
            kinds.update(dict.fromkeys(relation.label for relation in document.relations or ()))
            coded = coded or any(entity.codes for entity in document.entities)
            yield document

    schemes = [*filter(None, [options.scheme]), Scheme.of("", noted())]
    view = Element("View")
    if kinds:
        SubElement(view, "Relations").extend(Element("Relation", value=kind) for kind in kinds)
    labels = SubElement(view, "Labels", name=LABELS, toName=TEXT)
    for label in dict.fromkeys(label for scheme in schemes for label in scheme.labels):
        SubElement(labels, "Label", value=label)
    attributes = [attribute for scheme in schemes for attribute in scheme.attributes]
    for name in dict.fromkeys(attribute.name for attribute in attributes):
        same = [attribute for attribute in attributes if attribute.name == name]
        bearers = ",".join(dict.fromkeys(label for attribute in same for label in attribute.labels))
        panel = SubElement(view, "View", visibleWhen="region-selected", whenTagName=LABELS, whenLabelValue=bearers)
        SubElement(panel, "Header", value=name)
        choices = SubElement(
            panel, "Choices", name=control_name(name), toName=TEXT, perRegion="true", choice="single", showInline="true"
        )
        for value in dict.fromkeys(value for attribute in same for value in attribute.values if value):
            SubElement(choices, "Choice", value=value)
    if coded:
        hint = "SYSTEM:CODE, as in ICD10CM:I50.9"
        SubElement(view, "TextArea", name=CODES, toName=TEXT, perRegion="true", editable="true", placeholder=hint)
    SubElement(view, "Text", name=TEXT, value="$text")
    indent(view)
    stream.write(tostring(view, encoding="utf-8") + b"\n")
