"""Files as tools and people save them, and files that we cannot run."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
from helpers import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

from accel_hdl import Input, Scalar, catalogue, imported
from accel_hdl.foreign.c_types import dtype_of

VADD = EXAMPLES / "verilog" / "vadd"
HLS = Path(__file__).with_name("hls")


def interface_of(path, **options):
    return catalogue.find(path, **options).configure().interface


@pytest.fixture
def vadd(tmp_path):
    return shutil.copytree(VADD, tmp_path / "my kernels" / "v add")


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def decimal(content):
    return re.sub(
        rb'(?<=["\s])0x([0-9a-fA-F]+)(?=["\r\n])', lambda m: b"%d" % int(m[1], 16), content
    )


SAVED_AS = {
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "cr": lambda content: content.replace(b"\n", b"\r"),
    "byte-order mark": lambda content: b"\xef\xbb\xbf" + content,
    "decimal": decimal,
    "upper-case hex": lambda content: re.sub(rb"0x[0-9a-f]+", lambda m: m[0].upper(), content),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("original", [VADD, HLS], ids=["xml", "hls"])
def test_how_files_were_saved_does_not_matter(original, form, tmp_path):
    folder = shutil.copytree(original, tmp_path / "with spaces")
    for path in folder.rglob("*.*"):
        if path.suffix in (".xml", ".h") or form in ("crlf", "byte-order mark"):
            rewrite(path, SAVED_AS[form])
    assert interface_of(folder) == interface_of(original)


def test_letter_case_and_utf_16_in_kernel_xml_do_not_matter(vadd):
    text = (vadd / "kernel.xml").read_text().replace("UTF-8", "UTF-16")
    for word in ("m00_axi", "s_axi_control", "addressQualifier", "offset", "<arg "):
        text = text.replace(word, word.upper())
    (vadd / "kernel.xml").unlink()
    (vadd / "KERNEL.XML").write_text(text, encoding="utf-16")
    assert interface_of(vadd) == interface_of(vadd / "KERNEL.XML") == interface_of(VADD)


def archive_of(folder, path, extra=None):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in folder.rglob("*.*"):
            archive.write(each, ("vadd/" if each.suffix == ".xml" else "ip_repo/src/") + each.name)
        for name, content in (extra or {}).items():
            archive.writestr(name, content)
    return path


def test_an_xo_is_the_same_kernel(tmp_path):
    assert interface_of(archive_of(VADD, tmp_path / "v add.XO")) == interface_of(VADD)


def test_a_bad_archive_is_refused_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("accel_hdl.foreign.project.MAX_EXPANDED_BYTES", 100_000)
    path, outside = tmp_path / "bad.xo", tmp_path / "outside.v"
    for extra, message in [
        ({"../outside.v": ""}, "points outside the archive"),
        ({str(outside): ""}, "points outside the archive"),
        ({"large.v": " " * 100_000}, "expands beyond the limit of 100,000 bytes"),
    ]:
        with pytest.raises(ValueError, match=f"cannot import .*bad.xo: .*{message}"):
            interface_of(archive_of(VADD, path, extra))
    assert not outside.exists()
    rewrite(archive_of(VADD, path), lambda content: content[:-30])
    with pytest.raises(ValueError, match="truncated, damaged or no archive"):
        interface_of(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"</root>", b"", "kernel.xml is not well-formed XML"),
        (b'offset="0x18"', b'offset="soon"', "argument 'b' in kernel.xml needs"),
        (b'port="m01_axi" size', b'port="m07_axi" size', "is on m07_axi, which the module lacks"),
        (b"ap_ctrl_hs", b"user_managed", "user_managed"),
        (b'name="n"', b'name="n; x"', "must be a name of ASCII letters"),
    ],
)
def test_bad_metadata_is_refused_with_the_reason(vadd, old, new, message):
    rewrite(vadd / "kernel.xml", lambda content: content.replace(old, new))
    with pytest.raises(ValueError, match=message):
        interface_of(vadd)


def test_a_missing_module_is_named_with_what_there_is_of_it_and_the_way_out(vadd, tmp_path):
    reader = (vadd / "hdl" / "vadd_reader.sv").rename(tmp_path / "reader.sv")
    for name, content, message in [
        ("notes.txt", "", "module vadd_reader is missing"),
        ("secret.v", "`pragma protect begin_protected\n", "secret.v is encrypted"),
        ("vadd_reader.xci", "", "vadd_reader is vendor IP"),
        ("vadd_reader.vhd", "", r"only VHDL \(vadd_reader.vhd\)"),
    ]:
        (vadd / name).write_text(content)
        with pytest.raises(ValueError, match=f"{message}.*in sources="):
            interface_of(vadd)
    assert interface_of(vadd, sources=[reader]) == interface_of(VADD)
    shutil.rmtree(vadd / "hdl")
    with pytest.raises(ValueError, match="only VHDL"):
        interface_of(vadd)


def test_an_ambiguous_top_is_refused_but_a_testbench_is_no_rival(vadd):
    (vadd / "tb.sv").write_text("module tb; vadd_top dut(); initial #10 $finish; endmodule")
    (vadd / "unfinished.v").write_text("module unfinished(")
    assert interface_of(vadd) == interface_of(VADD)
    top = (vadd / "hdl" / "vadd_top.sv").read_text()
    (vadd / "hdl" / "old.sv").write_text(top.replace("vadd_top", "vadd_old"))
    with pytest.raises(ValueError, match=r"vadd_old and vadd_top each have .* name it with top="):
        interface_of(vadd)
    assert interface_of(vadd, top="vadd_top") == interface_of(VADD)


def test_includes_defines_and_parameters(vadd, tmp_path):
    (tmp_path / "widths.vh").write_text("`define BUS (`LANES * 32)\n")
    change = b'`include "widths.vh"\nmodule vadd_top #(parameter WIDTH = `BUS)'
    top = vadd / "hdl" / "vadd_top.sv"
    rewrite(top, lambda text: text.replace(b"module vadd_top #(parameter WIDTH = 128)", change))
    with pytest.raises(ValueError, match=r"vadd_top.sv:3: .*widths.vh"):
        interface_of(vadd, top="vadd_top")
    options = {"include": tmp_path, "defines": {"LANES": 2}}
    assert interface_of(vadd, **options).ports[0].data_width == 64
    assert interface_of(vadd, **options, parameters={"WIDTH": 256}).ports[0].data_width == 256
    with pytest.raises(ValueError, match="no constant 'DEPTH'; it has WIDTH"):
        interface_of(vadd, **options, parameters={"DEPTH": 1})


def test_a_missing_memory_file_is_refused(tmp_path):
    folder = shutil.copytree(HLS, tmp_path / "hls", ignore=shutil.ignore_patterns("*.dat"))
    with pytest.raises(ValueError, match=r"it loads .*scale_rom.dat, which is missing"):
        interface_of(folder)


def test_declarations_must_match_the_metadata():
    with pytest.raises(ValueError, match="no argument 'c'; it has a, b, out_r, n"):
        imported(VADD, Input("c", "i4"))
    with pytest.raises(ValueError, match="'a' is an array, but was not declared as one"):
        imported(VADD, Scalar("a", "i4"))


@given(
    st.sampled_from(
        [
            ("unsigned", "uint32"),
            ("unsigned short int", "uint16"),
            ("long long", "int64"),
            ("signed char", "int8"),
            ("uint8_t", "uint8"),
            ("double", "float64"),
            ("ap_uint<12>", "uint16"),
            ("ap_uint<512>", None),
            ("void", None),
            ("pixel_t", None),
        ]
    ),
    st.sampled_from(["{}", "const {}*", "{} const *", "volatile {} * restrict", "{}&", "{}[16]"]),
)
def test_c_types_give_their_dtypes(pair, form):
    assert dtype_of(form.format(pair[0])) == pair[1]
