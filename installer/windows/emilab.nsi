; Installs for the current user alone, so it needs no administrator. /S installs or removes silently.
; installer/build.py defines VERSION, FOLDER, ICON and PACKAGE.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name "emilab ${VERSION}"
OutFile "${PACKAGE}"
InstallDir "$LOCALAPPDATA\Programs\emilab"

!include LogicLib.nsh
!include MUI2.nsh

!define APP_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\emilab"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\emilab.exe"

!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName emilab
VIAddVersionKey FileDescription "emilab installer"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "The emilab authors"

; Windows lets nobody write to a program that is running.
!macro WaitUntilClosed program
    ${DoWhile} ${FileExists} "$INSTDIR\${program}"
        ClearErrors
        FileOpen $0 "$INSTDIR\${program}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "emilab is open. Close it, then choose Retry." /SD IDCANCEL IDCANCEL`
            Abort
        ${EndIf}
    ${Loop}
!macroend

; Only what the installer wrote, by name: a user may have put a project in this folder.
!macro RemoveProgram
    !insertmacro WaitUntilClosed emilab.exe
    !insertmacro WaitUntilClosed emilab-cli.exe
    ${If} ${FileExists} "$INSTDIR\emilab.exe"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
    Delete "$INSTDIR\emilab.exe"
    Delete "$INSTDIR\emilab-cli.exe"
    Delete "$INSTDIR\THIRD-PARTY-NOTICES.txt"
!macroend

Section
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${FOLDER}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\emilab.lnk" "$INSTDIR\emilab.exe"
    WriteRegStr HKCU "${APP_KEY}" DisplayName emilab
    WriteRegStr HKCU "${APP_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${APP_KEY}" DisplayIcon "$INSTDIR\emilab.exe"
    WriteRegStr HKCU "${APP_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${APP_KEY}" NoModify 1
    WriteRegDWORD HKCU "${APP_KEY}" NoRepair 1
SectionEnd

Section Uninstall
    !insertmacro RemoveProgram
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\emilab.lnk"
    DeleteRegKey HKCU "${APP_KEY}"
SectionEnd
