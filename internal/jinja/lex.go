package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

type token struct {
	kind tokens.Type
	text string // as written, so a string keeps its quotes; a delimiter loses its "-"
	line int
}

type parser struct {
	tokens  []token // the last is EOF, and is never taken
	line    int     // of the token that was taken last
	nesting int
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// gonja's lexer misreads a line end inside a tag, and a string that ends in a backslash.
	// It gets a copy of the same length without them, and tokens are cut from the original.
	mask = strings.NewReplacer("\n", " ", `\\`, "__")

	nameForm   = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	escapeForm = regexp.MustCompile(`(?s)\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-7]{1,3}|.)`)
)

// tokenize turns the panics of gonja's lexer, on some malformed tags, into an error with its line.
func (p *parser) tokenize(source string) *tokens.Stream {
	lexer := tokens.NewLexer(mask.Replace(source), config.New())
	lexer.Tokens = make(chan *tokens.Token, 64)
	var broke bool
	go func() {
		defer func() {
			if recover() != nil {
				broke = true
				close(lexer.Tokens)
			}
		}()
		lexer.Run()
	}()
	var all []*tokens.Token
	for t := range lexer.Tokens {
		all = append(all, t)
	}
	if broke {
		p.line = 1 + strings.Count(source[:min(lexer.Start, len(source))], "\n")
		fail("a tag is malformed or not closed")
	}
	return tokens.NewStream(all)
}

func (p *parser) lex(source string) {
	source = strings.ToValidUTF8(strings.TrimPrefix(source, "\ufeff"), "\ufffd")
	source = strings.TrimSuffix(lineEnds.Replace(source), "\n")
	stream := p.tokenize(source)
	var comment, trim bool
	for p.line = 1; !stream.End(); {
		t := stream.Next()
		end := stream.Current().Pos
		if stream.EOF() {
			end = len(source)
		} else if stream.IsError() {
			p.line += strings.Count(source[t.Pos:min(t.Pos+len(t.Val), len(source))], "\n")
			fail("a quote, a bracket, a comment or a raw block is not closed, or a character is out of place: %.60q", stream.Current().Val)
		}
		written := source[t.Pos:end]
		next := token{t.Type, strings.TrimSpace(written), p.line}
		p.line += strings.Count(written, "\n")
		switch t.Type {
		case tokens.Data:
			if next.text = written; trim {
				next.text = strings.TrimLeftFunc(written, unicode.IsSpace)
			}
		case tokens.VariableBegin, tokens.BlockBegin, tokens.CommentBegin:
			if last := len(p.tokens) - 1; strings.HasSuffix(next.text, "-") && last >= 0 && p.tokens[last].kind == tokens.Data {
				p.tokens[last].text = strings.TrimRightFunc(p.tokens[last].text, unicode.IsSpace)
			}
			next.text, comment = strings.TrimRight(next.text, "+-"), t.Type == tokens.CommentBegin
		case tokens.VariableEnd, tokens.BlockEnd, tokens.CommentEnd:
			trim, comment = strings.HasPrefix(next.text, "-"), false
			next.text = strings.TrimLeft(next.text, "+-")
		}
		if !comment {
			p.tokens = append(p.tokens, next)
		}
	}
	p.tokens = append(p.tokens, token{tokens.EOF, "", p.line})
}

func (p *parser) next() token {
	t := p.tokens[0]
	if p.line = t.line; t.kind != tokens.EOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

// at says whether the coming tokens are these.
func (p *parser) at(texts ...string) bool {
	for i, text := range texts {
		if p.tokens[i].text != text || p.tokens[i].kind == tokens.Data {
			return false
		}
	}
	return true
}

func (p *parser) take(texts ...string) bool {
	found := p.at(texts...)
	for i := 0; found && i < len(texts); i++ {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.unexpected(strconv.Quote(text))
	}
}

func (p *parser) unexpected(want string) {
	t := p.next()
	if t.kind == tokens.EOF {
		fail("expected %s, but the template ends", want)
	}
	fail("expected %s, found %.40q", want, t.text)
}

func (p *parser) atName() bool { return nameForm.MatchString(p.tokens[0].text) }

func (p *parser) name() string {
	if !p.atName() {
		p.unexpected("a name")
	}
	return p.next().text
}

// nest guards the parser's own recursion. Call the result on the way out.
func (p *parser) nest() func() {
	p.nesting++
	checkNesting(p.nesting)
	return func() { p.nesting-- }
}

// unquote reads a string as Python does, which keeps an escape that it does not know.
func unquote(literal string) string {
	if len(literal) < 2 || literal[0] != literal[len(literal)-1] || !strings.ContainsAny(literal[:1], `"'`) {
		fail("a character is out of place in %.40q", literal)
	}
	return escapeForm.ReplaceAllStringFunc(literal[1:len(literal)-1], func(escape string) string {
		if escape[1] == '\n' {
			return ""
		}
		if code, err := strconv.ParseInt(escape[1:], 8, 32); err == nil {
			return string(rune(code))
		}
		if char, _, _, err := strconv.UnquoteChar(escape, escape[1]); err == nil {
			return string(char)
		}
		return escape
	})
}
