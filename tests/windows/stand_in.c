/* What Wine 8 lacks for the tests. It is built as bcryptprimitives.dll, which every Rust program loads and Wine 8
 * doesn't have, and it exists only in the tests' Wine prefix. */

#define _WIN32_WINNT 0x0A00
#define NTDDI_VERSION 0x0A000006
#include <windows.h>
#include <winternl.h>

BOOLEAN WINAPI SystemFunction036(void *buffer, ULONG size);

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T size) {
    return SystemFunction036(buffer, (ULONG)size);
}

/* Wine's conhost quits when it is told to inherit the cursor. */
static HRESULT WINAPI create_console(COORD size, HANDLE input, HANDLE output, DWORD flags, HPCON *console) {
    return CreatePseudoConsole(size, input, output, flags & ~PSEUDOCONSOLE_INHERIT_CURSOR, console);
}

/* Opens a handle that stands for the console of whichever process uses it. */
static HANDLE any_console(const WCHAR *device) {
    UNICODE_STRING name;
    OBJECT_ATTRIBUTES attributes;
    IO_STATUS_BLOCK status;
    HANDLE handle = NULL;
    RtlInitUnicodeString(&name, device);
    InitializeObjectAttributes(&attributes, &name, OBJ_INHERIT, NULL, NULL);
    NtCreateFile(&handle, FILE_GENERIC_READ | FILE_GENERIC_WRITE, &attributes, &status, NULL, FILE_ATTRIBUTE_NORMAL,
                 FILE_SHARE_READ | FILE_SHARE_WRITE, FILE_CREATE,
                 FILE_NON_DIRECTORY_FILE | FILE_SYNCHRONOUS_IO_NONALERT, NULL, 0);
    return handle;
}

/* Windows gives a program on a pseudoconsole that console as its standard handles, and Wine gives it none. */
static BOOL WINAPI create_process(const WCHAR *program, WCHAR *line, SECURITY_ATTRIBUTES *process,
                                  SECURITY_ATTRIBUTES *thread, BOOL inherits, DWORD flags, void *environment,
                                  const WCHAR *folder, STARTUPINFOW *startup, PROCESS_INFORMATION *started) {
    BOOL on_console = (flags & EXTENDED_STARTUPINFO_PRESENT) && !inherits;
    if (on_console) {
        startup->hStdInput = any_console(L"\\Device\\ConDrv\\Input");
        startup->hStdOutput = startup->hStdError = any_console(L"\\Device\\ConDrv\\Output");
    }
    BOOL done = CreateProcessW(program, line, process, thread, inherits, flags, environment, folder, startup, started);
    DWORD error = GetLastError();
    if (on_console) {
        CloseHandle(startup->hStdInput);
        CloseHandle(startup->hStdOutput);
    }
    SetLastError(error);
    return done;
}

/* Has the program call `ours` wherever it imports the function `name`. */
static void replace(const char *name, void *ours) {
    BYTE *base = (BYTE *)GetModuleHandleW(NULL);
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    void *theirs = GetProcAddress(GetModuleHandleW(L"kernel32.dll"), name);
    for (IMAGE_IMPORT_DESCRIPTOR *library = (void *)(base + imports); library->Name; library++) {
        for (void **slot = (void *)(base + library->FirstThunk); *slot; slot++) {
            DWORD protection;
            if (*slot == theirs && VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &protection)) {
                *slot = ours;
                VirtualProtect(slot, sizeof *slot, protection, &protection);
            }
        }
    }
}

/* The program's imports are all resolved before any library is started. */
BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) {
        replace("CreatePseudoConsole", create_console);
        replace("CreateProcessW", create_process);
    }
    return TRUE;
}
