"""Small Word and PowerPoint packages, written as the programs write them."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = {
    "w": f"{SCHEMAS}/wordprocessingml/2006/main",
    "a": f"{SCHEMAS}/drawingml/2006/main",
    "c": f"{SCHEMAS}/drawingml/2006/chart",
    "p": f"{SCHEMAS}/presentationml/2006/main",
    "r": f"{SCHEMAS}/officeDocument/2006/relationships",
    "wp": f"{SCHEMAS}/drawingml/2006/wordprocessingDrawing",
    "mc": f"{SCHEMAS}/markup-compatibility/2006",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
    "v": "urn:schemas-microsoft-com:vml",
}


def part(tag, content):
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<{tag} {declarations}>{content}</{tag}>'


def links(*targets):
    entries = "".join(
        f'<Relationship Id="r{number}" Type="{NAMESPACES["r"]}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{entries}</Relationships>'


def zipped(members):
    output = BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def unzipped(data):
    with ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run(text, properties=""):
    return f'<w:r w:rsidR="00{len(text)}"><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result, end=True):
    begin, separate, stop = (f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>' for step in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{result}{stop * end}"


def paragraph(*content):
    return f'<w:p><w:pPr><w:jc w:val="left"/></w:pPr>{"".join(content)}</w:p>'


def docx(*blocks, **parts):
    """A document with this body. Each keyword is a kind of relationship, with the part that it leads to."""
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    types = (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/>'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/word/document.xml" ContentType="{main}"/></Types>'
    )
    members = {
        "[Content_Types].xml": types,
        "_rels/.rels": links(("officeDocument", "/word/document.xml")),
        "word/document.xml": part("w:document", f"<w:body>{''.join(blocks)}</w:body>"),
        "word/_rels/document.xml.rels": links(*((kind, f"{kind}.xml") for kind in parts)),
    }
    return zipped(members | {f"word/{kind}.xml": content for kind, content in parts.items()})


def shape(*paragraphs, placeholder=""):
    body = "".join(f"<a:p>{content}</a:p>" for content in paragraphs)
    return f"<p:sp><p:nvSpPr><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr><p:txBody>{body}</p:txBody></p:sp>"


def slide_run(text, attributes=""):
    return f'<a:r><a:rPr lang="en-US" {attributes}/><a:t>{text}</a:t></a:r>'


def pptx(first, second, **parts):
    """Two slides, stored in the other order. The keywords are parts that the first one leads to."""
    members = {
        "_rels/.rels": links(("officeDocument", "ppt/presentation.xml")),
        "ppt/presentation.xml": part(
            "p:presentation", '<p:sldIdLst><p:sldId r:id="r2"/><p:sldId r:id="r1"/></p:sldIdLst>'
        ),
        "ppt/_rels/presentation.xml.rels": links(("slide", "slides/slide1.xml"), ("slide", "slides/slide2.xml")),
        "ppt/slides/slide1.xml": part("p:sld", second),
        "ppt/slides/slide2.xml": part("p:sld", first),
        "ppt/slides/_rels/slide2.xml.rels": links(*((kind, f"../{kind}.xml") for kind in parts)),
    }
    return zipped(members | {f"ppt/{kind}.xml": part("p:root", content) for kind, content in parts.items()})


_OPEN_DOCUMENT = (
    '<?xml version="1.0"?>'
    '<office:document office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.{}" '
    + " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "table", "style")
    )
    + ' xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0" xmlns:xlink="http://www.w3.org/1999/xlink"'
    ' xmlns:presentation="urn:oasis:names:tc:opendocument:xmlns:presentation:1.0"'
    ' xmlns:svg="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"'
    ' xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"><office:automatic-styles>'
    '<style:style style:name="b" style:family="text"><style:text-properties fo:font-weight="bold"/></style:style>'
    '<style:page-layout style:name="page"/></office:automatic-styles>{}</office:document>'
)
_SENTENCE = 'zzturn <text:span text:style-name="b">zzoff</text:span> <text:a xlink:href="a.html">zzlink</text:a>'
_BOX = '<draw:frame svg:width="9cm" svg:height="2cm" {}><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>'

# For LibreOffice to convert. Every word starts with zz.
WRITER_SOURCE = _OPEN_DOCUMENT.format(
    "text",
    '<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="page">'
    "<style:header><text:p>zzheader</text:p></style:header>"
    "<style:footer><text:p>zzfooter <text:page-number>1</text:page-number></text:p></style:footer>"
    f"</style:master-page></office:master-styles><office:body><office:text><text:p>{_SENTENCE}"
    '<text:note text:note-class="footnote"><text:note-body><text:p>zzfootnote</text:p></text:note-body></text:note>'
    "<office:annotation><text:p>zzcomment</text:p></office:annotation></text:p>"
    f"<text:p>{_BOX.format('', 'zzbox')}zzanchor</text:p><table:table><table:table-column/><table:table-row>"
    "<table:table-cell><text:p>zzcell</text:p></table:table-cell></table:table-row></table:table>"
    "</office:text></office:body>",
)
_NOTES = _BOX.format('presentation:class="notes"', "zznotes")
IMPRESS_SOURCE = _OPEN_DOCUMENT.format(
    "presentation",
    f"<office:body><office:presentation><draw:page>{_BOX.format('', _SENTENCE)}"
    f"<presentation:notes>{_NOTES}</presentation:notes></draw:page></office:presentation></office:body>",
)
