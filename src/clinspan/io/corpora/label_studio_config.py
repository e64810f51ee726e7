"""The labelling config of a Label Studio project that shows our tasks."""

from collections.abc import Iterable
from typing import IO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.corpora.label_studio import LABELS, TEXT, control_name


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    """It offers every label and value of the scheme, and any others that the documents have."""
    schemes = [*filter(None, [options.scheme]), Scheme.of("", documents)]
    view = Element("View")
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
    SubElement(view, "Text", name=TEXT, value="$text")
    indent(view)
    stream.write(tostring(view, encoding="utf-8") + b"\n")
