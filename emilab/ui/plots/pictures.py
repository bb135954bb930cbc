"""Copying any widget as a picture, or saving it as one."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRect, QSizeF, Qt
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QWidget

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write
from emilab.ui.dialogs.choosing import beside_project
from emilab.ui.plain import message_box

_PICTURE_SCALE = 2
_RASTER_SUFFIXES = ("png", "jpg", "jpeg", "bmp")


def add_picture_menu(widget: QWidget, name: str, extend: Callable[[QMenu], None] | None = None) -> None:
    """Give `widget` a context menu. `name` is the file's proposed name, and `extend` adds entries first."""

    def show(position: QPoint) -> None:
        menu = QMenu(widget)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if extend:
            extend(menu)
            menu.addSeparator()
        menu.addAction("Copy as picture", lambda: QApplication.clipboard().setImage(picture_of(widget)))
        menu.addAction("Save as picture…", lambda: _save_picture(widget, name))
        menu.popup(widget.mapToGlobal(position))

    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    widget.customContextMenuRequested.connect(show)


def picture_of(widget: QWidget) -> QImage:
    """Return the widget drawn at twice its size, to stay sharp in a printed report."""
    image = QImage(widget.size() * _PICTURE_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_PICTURE_SCALE)
    image.fill(widget.palette().window().color())
    QWidget.render(widget, image)
    return image


def ask_where_to_save(
    parent: QWidget, title: str, file_name: str, save: Callable[[Path], None], others: Sequence[str] = ()
) -> None:
    """Ask for a path, and call `save` with it. `others` are suffixes to offer beside that of `file_name`."""
    suffix = file_name.rpartition(".")[2]
    filters = {f"{each.upper()} files (*.{each})": each for each in dict.fromkeys([suffix, *others])}
    dialog = QFileDialog(parent.window(), title, str(beside_project(parent)), filter=";;".join(filters))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(file_name)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.fileSelected.connect(lambda chosen: save(Path(chosen)))
    dialog.open()


def picture_file(widget: QWidget, suffix: str) -> bytes:
    """Return the contents of a file of that type. In SVG and PDF, axes and texts stay lines and letters."""
    file, page = QBuffer(), QRect(QPoint(), widget.size())
    file.open(QBuffer.OpenModeFlag.WriteOnly)
    device: QSvgGenerator | QPdfWriter
    if suffix == "svg":
        device = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        device.setOutputDevice(file)
        device.setSize(page.size())
        device.setViewBox(page)
    elif suffix == "pdf":
        device = QPdfWriter(file)
        device.setPageSize(QPageSize(QSizeF(page.size()) / widget.logicalDpiX(), QPageSize.Unit.Inch))
        device.setPageMargins(QMarginsF())
    elif suffix in _RASTER_SUFFIXES:
        QImageWriter(file, suffix.encode()).write(picture_of(widget))
        return bytes(file.data().data())
    else:
        raise EmilabError(
            f"A picture cannot be saved as .{suffix}. End its name in .png, .svg, .pdf or .jpg."
        )
    device.setResolution(widget.logicalDpiX())
    with QPainter(device) as painter:
        QWidget.render(widget, painter, QPoint())
    return bytes(file.data().data())


def _save_picture(widget: QWidget, name: str) -> None:
    def save(path: Path) -> None:
        try:
            content = picture_file(widget, path.suffix[1:].lower())
            with explain_os_error(f"save {path.name}"), atomic_write(path) as draft:
                draft.write_bytes(content)
        except EmilabError as error:
            message_box(widget.window(), str(error)).open()

    ask_where_to_save(widget, "Save as picture", f"{name}.png", save, ("svg", "pdf", "jpg"))
