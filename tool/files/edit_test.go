package files_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnEditKeepsLineEnds(t *testing.T) {
	d := newDesk(t)
	for _, c := range [][4]string{
		{"a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\n"},
		{"\ufeffa\r\nb", "b", "b\nc", "\ufeffa\r\nb\r\nc"},
		{"caf\xe9 a", "a", "a", "caf\xe9 a"},
		{"caf\xe9 x", "x", "$1", "caf\xe9 $1"},
	} {
		d.put("f", c[0])
		if o := d.run("edit_file", args{"path": "f", "old_text": c[1], "new_text": c[2]}); d.get("f") != c[3] {
			t.Errorf("%q: %q, %s", c, d.get("f"), o.Text())
		}
	}
}

func TestARefusedEditSaysWhatToDo(t *testing.T) {
	d := newDesk(t)
	const content = "same\n\tif x {\nsame\naaa\n"
	d.put("f", content)
	for old, why := range map[string]string{
		"same": "lines 1, 3", "aa": "more than once", "  if x {": "line 2 differs", "4\taaa": "line numbers",
		"if x {\nother": "like line 2", "absent": "not in the file", "new": "nothing to change",
	} {
		d.refuses("edit_file", args{"path": "f", "old_text": old, "new_text": "new"}, why)
	}
	d.put("many", strings.Repeat("a", 10_000))
	d.refuses("edit_file", args{"path": "many", "old_text": "a", "new_text": strings.Repeat("b", 10_000), "replace_all": true}, "larger")
	if d.get("f") != content {
		t.Errorf("the file became %q", d.get("f"))
	}
}

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	d := newDesk(t)
	unix := strings.NewReplacer("\r\n", "\n").Replace
	rapid.Check(t, func(t *rapid.T) {
		ends := rapid.SampledFrom([][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}).Draw(t, "ends")
		text := func(label string, ends []string, least, most int) string {
			return strings.Join(rapid.SliceOfN(rapid.SampledFrom(append([]string{"a", "é", "è", " "}, ends...)), least, most).Draw(t, label), "")
		}
		start := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "bom") + "<" + ends[0] + text("before", ends, 0, 6)
		old, rest := text("old", ends, 1, 5), text("after", ends, 0, 6)
		fresh, all := text("new", []string{"\n", "\r\n"}, 0, 5), rapid.Bool().Draw(t, "all")
		content := start + old + rest
		d.put("f", content)
		o := d.run("edit_file", args{"path": "f", "old_text": unix(old), "new_text": fresh, "replace_all": all})
		got, view := d.get("f"), unix(content)
		unique := strings.Index(view, unix(old)) == strings.LastIndex(view, unix(old))
		want := strings.ReplaceAll(view, unix(old), unix(fresh))
		switch {
		case !unique && !all || unix(old) == unix(fresh):
			if !o.IsError || got != content {
				t.Fatalf("not refused: %q", got)
			}
		case o.IsError, unix(got) != want,
			len(ends) == 1 && got != strings.ReplaceAll(want, "\n", ends[0]),
			unique && (!strings.HasPrefix(got, start) || !strings.HasSuffix(got, rest)):
			t.Fatalf("%q became %q: %s", content, got, o.Text())
		}
	})
}

const book = `{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "intro",
   "metadata": {"z": 1.50 , "a": "\u00e9<"},
   "source": "# Hi"
  },
  {
   "cell_type": "code",
   "execution_count": 7,
   "id": "sum",
   "metadata": {},
   "outputs": [{"output_type": "stream", "name": "stdout", "text": ["2\n"]}],
   "source": [
    "1 + 1"
   ]
  }
 ],
 "metadata": {"big": 12345678901234567890},
 "nbformat": 4,
 "nbformat_minor": 5
}
`

func TestANotebookKeepsWhatAnEditDidNotTouch(t *testing.T) {
	const outputs = `[{"output_type": "stream", "name": "stdout", "text": ["2\n"]}]`
	d := newDesk(t)
	for _, saved := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		func(s string) string { return regexp.MustCompile(`\n *`).ReplaceAllString(s, "") },
	} {
		for _, c := range []struct {
			args    args
			changes []string
		}{
			{args{"cell": 0, "source": "<é>\n"}, []string{`"# Hi"`, `"<é>\n"`}},
			{args{"cell_id": "sum", "source": "a\nb"}, []string{`"1 + 1"`, "\"a\\n\",\n    \"b\""}},
			{args{"cell": 1, "source": "1 + 1", "clear_outputs": true}, []string{": 7", ": null", outputs, "[]"}},
			{args{"cell": 1, "source": "1 + 1", "cell_type": "raw"}, []string{`"code"`, `"raw"`, "\n   \"execution_count\": 7,", "", "\n   \"outputs\": " + outputs + ",", ""}},
		} {
			d.put("n.ipynb", saved(book))
			c.args["path"] = "n.ipynb"
			if o := d.run("edit_notebook", c.args); d.get("n.ipynb") != saved(strings.NewReplacer(c.changes...).Replace(book)) {
				t.Errorf("%v: %s\n%s", c.args, o.Text(), d.get("n.ipynb"))
			}
		}
		for cell := range 3 {
			d.put("n.ipynb", saved(book))
			d.run("edit_notebook", args{"path": "n.ipynb", "action": "insert", "cell": cell, "source": "x"})
			var got struct{ Cells []map[string]any }
			must(t, json.Unmarshal([]byte(strings.TrimPrefix(d.get("n.ipynb"), "\ufeff")), &got))
			if len(got.Cells) != 3 || len(got.Cells[cell]) != 6 {
				t.Fatalf("after an insert at %d: %v", cell, got)
			}
			if d.run("edit_notebook", args{"path": "n.ipynb", "action": "delete", "cell_id": got.Cells[cell]["id"]}); d.get("n.ipynb") != saved(book) {
				t.Errorf("an insert and a delete left\n%s", d.get("n.ipynb"))
			}
		}
	}
}

func TestANotebookIsReadAsCells(t *testing.T) {
	d := newDesk(t)
	d.put("n.ipynb", book)
	d.gives("read_file", args{"path": "n.ipynb", "offset": 4}, "4\t[cell 1, code, id \"sum\"]\n5\t1 + 1\n6\t[output]\n7\t2\n")
	d.refuses("edit_notebook", args{"path": "n.ipynb", "cell": 2, "source": ""}, "no cell 2")
	d.refuses("edit_notebook", args{"path": "n.ipynb", "cell": 0}, "give the source")
	d.refuses("edit_notebook", args{"path": "n.ipynb", "action": "delete"}, "name the cell")
	for _, broken := range []string{"", "{", "[]", "{}", `{"cells": 1}`, `{"cells": [1]}`, `{"cells": [{}]}`} {
		d.put("n.ipynb", broken)
		d.refuses("edit_notebook", args{"path": "n.ipynb", "action": "insert", "source": ""}, "notebook")
	}
}
