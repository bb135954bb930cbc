from PyInstaller.utils.hooks.qt import add_qt6_dependencies

from installer.contents import used_qt_plugins

hiddenimports, binaries, datas = add_qt6_dependencies(__file__)
binaries = used_qt_plugins(binaries)
