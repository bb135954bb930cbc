"""Copying any widget as a picture, or saving it as one."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, Qt
from PySide6.QtGui import QImage, QImageWriter
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QWidget

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write
from emilab.ui.plain import message_box

_PICTURE_SCALE = 2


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
    """Drawn anew at twice its size, to stay sharp in a printed report."""
    image = QImage(widget.size() * _PICTURE_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_PICTURE_SCALE)
    image.fill(widget.palette().window().color())
    QWidget.render(widget, image)
    return image


def ask_where_to_save(parent: QWidget, title: str, file_name: str, save: Callable[[Path], None]) -> None:
    """The file's type is that of `file_name`."""
    suffix = file_name.rpartition(".")[2]
    dialog = QFileDialog(parent.window(), title, filter=f"{suffix.upper()} files (*.{suffix})")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(file_name)
    dialog.fileSelected.connect(lambda chosen: save(Path(chosen)))
    dialog.open()


def _save_picture(widget: QWidget, name: str) -> None:
    png = QBuffer()
    QImageWriter(png, b"png").write(picture_of(widget))
    content = png.data().data()

    def save(path: Path) -> None:
        try:
            with explain_os_error(f"save {path.name}"), atomic_write(path) as draft:
                draft.write_bytes(content)
        except EmilabError as error:
            message_box(widget.window(), str(error)).open()

    ask_where_to_save(widget, "Save as picture", f"{name}.png", save)
