"""Builders of KML text."""


def build_placemark(name, content=""):
    return f'<Placemark id="id-{name}"><name>{name}</name>{content}</Placemark>'


def build_container(name, *children):
    return f"<Folder><name>{name}</name>{''.join(children)}</Folder>"


def build_kml(*children):
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>doc</name>{"".join(children)}</Document></kml>'
