package cards

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// plainText returns what a reader would see of a card: a line for each block, and at most MaxText bytes.
func plainText(markup string) string {
	var text strings.Builder
	var hidden atom.Atom // the element whose content is being passed over
	for tokens := html.NewTokenizer(strings.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if hidden != 0 {
			if token.Type == html.EndTagToken && token.DataAtom == hidden {
				hidden = 0
			}
			continue
		}
		if token.Type == html.TextToken {
			text.WriteString(strings.ReplaceAll(token.Data, "\n", " "))
		}
		switch token.DataAtom {
		case atom.Script, atom.Style, atom.Template:
			if token.Type == html.StartTagToken {
				hidden = token.DataAtom
			}
		case atom.Img:
			for _, attribute := range token.Attr {
				if attribute.Key == "alt" {
					text.WriteString(" " + attribute.Val + " ")
				}
			}
		case atom.Td, atom.Th, atom.Dd, atom.Button, atom.Label, atom.Option, atom.Progress, atom.Meter:
			text.WriteByte(' ')
		case atom.Br, atom.P, atom.Div, atom.Li, atom.Tr, atom.Dt, atom.Hr, atom.Pre, atom.Blockquote,
			atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Ul, atom.Ol, atom.Dl, atom.Table, atom.Form,
			atom.Header, atom.Footer, atom.Section, atom.Article, atom.Summary, atom.Figcaption:
			text.WriteByte('\n')
		}
	}
	var lines []string
	for line := range strings.Lines(text.String()) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	all := strings.Join(lines, "\n")
	if len(all) > MaxText {
		all = strings.ToValidUTF8(all[:MaxText-len("…")], "") + "…"
	}
	return all
}
