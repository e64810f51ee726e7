import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinspan.text.markup import visible, without_markup
from clinspan.text.tokens import tokenize

RTF = r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fswiss Arial;}}{\colortbl;\red0\green0\blue0;}{\*\generator Ed 1;}"
SEEN = [
    ("Denies&nbspchest&nbsp;pain", "Denies chest pain"),
    ("Denies&nbsp;<b>chest&nbsp;pain</b>", "Denies chest pain"),
    ("<p>K <3.5, Na &gt;140 <no change></p>\n<p>M&eacute;ni&#232;re</p>", "K <3.5, Na >140 <no change>\nMénière"),
    ("<P CLASS=a>No\n  fever<BR>pneu<i>mo</i>nia<br/><br/>Plan<o:p></o:p></P>", "No fever\npneumonia\n\nPlan"),
    ("<!DOCTYPE html><head><title>x</title></head><style>p {}</style><!-- gout -->Well", "Well"),
    ("<h2>Family</h2><ul><li>gout<li>asthma</ul><h2>Plan</h2>", "Family\ngout\nasthma\n\nPlan"),
    ("<table><tr><td><p>Fever</p></td> <td><p>No</p></td></tr>\n<tr><th>Cough<td>Yes</table>", "Fever\tNo\nCough\tYes"),
    ("No fever\n<b>Cough</b><br>\nRash", "No fever\nCough\nRash"),
    ("<div><pre>No fever\nCough</pre></div>", "No fever\nCough"),
    ("<a title='a > b' href=\"x\">WBC</a> 10<sup>3</sup>/m<sup>2</sup>", "WBC 10^3/m2"),
    ('<input type="checkbox" checked> gout <input type="checkbox"> rash', "\u2612 gout \u2610 rash"),
    (RTF + "\\f0 Denies\\~{\\b chest} pa\r\nin.\\par Gout\\tab 3\\line}\r\n\0", "Denies chest pain.\nGout\t3\n\r\n"),
    (RTF + r"M\'e9ni\u232\'e8re \u-10179?\u-8704? {\uc0\u8805 3} \{x\}}", "Ménière \U0001f600 \u22653 {x}"),
    (RTF + r"{\v gout}{\pict 0a\bin2 }}}{\field{\*\fldinst LINK}{\fldrslt Well}}\v x\v0  now}", "Well now"),
    (r"Seen: {\rtf1\ansicpg1251 \'e4\'e0}{\rtf1 10{\super 3}}", "Seen: \u0434\u0430\n10^3"),
    (r"No fever\.br\H\T\P \H\done\N\\.sp\Plan\X0D\\X0A\10\S\3", "No fever\nH&P done\n\nPlan\r\n10^3"),
    (r"{\E\rtf1\E\ansi{\E\fonttbl Arial;}Gout\E\par Rash}", "Gout\nRash"),
]  # fmt: skip


@pytest.mark.parametrize(("note", "seen"), SEEN)
@pytest.mark.parametrize("rules", [1, 2])
def test_a_note_is_read_as_it_is_seen(note, seen, rules):
    assert without_markup(note) == seen
    assert tokenize(note, rules).words == tokenize(seen, rules).words


@pytest.mark.parametrize(
    "note",
    [
        "K <3.5 and Na >140",
        "a<b and c>d",
        "<NAME> lives at <address>, seen <time> <no change> <a@b.org>",
        "H&P; D&C; RT&LT; I&O",
        r"Denies F\C\N\V\D, see C:\T\ {dose}",
    ],
)
def test_a_clinicians_signs_are_no_markup(note):
    assert visible(note) is None


@pytest.mark.parametrize("rules", [1, 2])
def test_offsets_point_into_the_note_as_given(rules):
    note = "<p>No&nbsp;<b>caf&eacute;</b></p><p>pain</p>"
    tokens = tokenize(note, rules)
    assert [note[slice(*span)] for span in zip(tokens.starts, tokens.ends, strict=True)] == [
        "No",
        "caf&eacute;",
        "</p><p>",
        "pain",
    ]


PARTS = [
    "<p>",
    "</p>",
    "<td>",
    "<br>",
    "<b>",
    "<",
    "<!--",
    "-->",
    "&amp;",
    "&#10;",
    "&#0;",
    "a",
    "1",
    " ",
    "\n",
    "{",
    "}",
]
PARTS += [r"{\rtf1 ", r"\par ", r"\'e9", r"\u233?", r"\bin9 ", "\\", "\\.br\\", "\\E\\", "\\X4142\\", "<sup>"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PARTS)).map("".join), st.sampled_from([1, 2]))
def test_any_markup_gives_tokens_in_order_within_the_note(note, rules):
    tokens = tokenize(note, rules)
    assert (tokens.starts, tokens.ends) == (sorted(tokens.starts), sorted(tokens.ends))
    assert all(0 <= start < end <= len(note) for start, end in zip(tokens.starts, tokens.ends, strict=True))


@pytest.mark.parametrize(("run", "words"), [("\r", 3), ("\u0301\u0316", 1), ("<style></b><!--<a x='" + "a" * 99, None)])
def test_a_long_run_is_read(run, words):
    """In quadratic time, each of these would take many minutes."""
    tokens = tokenize(note := f"a{run * (500_000 // len(run))}b")
    assert tokens.ends[-1] == len(note)
    assert words in (None, len(tokens))
