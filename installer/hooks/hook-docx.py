from PyInstaller.utils.hooks import collect_data_files

datas = collect_data_files("docx")
# It opens parts/../templates, which needs the folder parts to exist.
module_collection_mode = {"docx.parts": "pyz+py"}
