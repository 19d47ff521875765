/* Files that people have their models in, but that are not read. Each is known by its signature. */
#include "base/error.h"
#include "formats/adapter.h"
#include "formats/body.h"
#include "formats/explicit/explicit.h"
#include "formats/text.h"

#define SIGNATURE(offset, text) offset, sizeof(text) - 1, text

#define UNPACK "unpack it, and send the model's own files"
#define AS_ARRAYS "load it in Python, and save its arrays with numpy.savez"
#define AS_CSV "save its table as CSV"

static const struct {
    size_t offset, length;
    const char *signature, *format, *advice;
} foreign[] = {
    {SIGNATURE(124, "\0\1IM"), "a MATLAB .mat file",
     "load it with scipy.io.loadmat and save its arrays with numpy.savez, or use MATLAB's "
     "jsonencode"},
    {SIGNATURE(124, "\0\2IM"), "a MATLAB .mat file", "write its arrays with MATLAB's jsonencode"},
    {SIGNATURE(0, "\x89HDF\r\n"), "an HDF5 file", AS_ARRAYS},
    {SIGNATURE(0, "\x80\2"), "a Python pickle", AS_ARRAYS},
    {SIGNATURE(0, "\x80\3"), "a Python pickle", AS_ARRAYS},
    {SIGNATURE(0, "\x80\4"), "a Python pickle", AS_ARRAYS},
    {SIGNATURE(0, "\x80\5"), "a Python pickle", AS_ARRAYS},
    {SIGNATURE(0, "RDX3\nX\n"), "an R data file", AS_CSV},
    {SIGNATURE(0, "RDX2\nX\n"), "an R data file", AS_CSV},
    {SIGNATURE(0, "X\n\0\0\0"), "an R data file", AS_CSV},
    {SIGNATURE(0, "PAR1\x15"), "a Parquet file", AS_CSV},
    {SIGNATURE(0, "ARROW1\0"), "an Arrow or Feather file", AS_CSV},
    {SIGNATURE(0, "SQLite format 3\0"), "an SQLite database", AS_CSV},
    {SIGNATURE(0, "\xD0\xCF\x11\xE0"), "an Excel .xls workbook", AS_CSV},
    {SIGNATURE(257, "ustar\0"), "a tar archive", UNPACK},
    {SIGNATURE(257, "ustar  \0"), "a tar archive", UNPACK},
    {SIGNATURE(4, "1AY&SY"), "a bzip2 file", UNPACK},
    {SIGNATURE(0, "\x28\xB5\x2F\xFD"), "a Zstandard file", UNPACK},
    {SIGNATURE(0, "7z\xBC\xAF"), "a 7-Zip archive", UNPACK},
    {SIGNATURE(0, "Rar!\x1A"), "a RAR archive", UNPACK},
};

/* Text in another encoding, UTF-16 too, has no two zero bytes together near its start. */
static bool is_binary(span bytes) {
    return memmem(bytes.data, bytes.length < 512 ? bytes.length : 512, "\0\0", 2) &&
           !adapter_is_utf8(bytes) && !span_starts_with(bytes, "\xFF\xFE");
}

bool body_check_not_foreign(span bytes, mdpd_error *error) {
    if (span_starts_with(bytes, "PK\3\4") || span_starts_with(bytes, "\x93NUMPY") ||
        umb_starts(bytes))
        return true; /* their data could look like any signature that lies further in */
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        if (bytes.length >= foreign[i].offset + foreign[i].length &&
            memcmp(bytes.data + foreign[i].offset, foreign[i].signature, foreign[i].length) == 0)
            return fail(error, MDPD_MALFORMED, "this is %s, which is not read; %s",
                        foreign[i].format, foreign[i].advice);
    return !is_binary(bytes) ||
           fail(error, MDPD_MALFORMED,
                "this is a binary file of a kind that is not read; send JSON, CSV or npz");
}
