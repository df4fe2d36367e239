package when

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

const maxPhrase = 200 // bytes

// clean evens out case, spacing and closing punctuation.
func clean(phrase string) (string, error) {
	if len(phrase) > maxPhrase {
		return "", fmt.Errorf("it is longer than %d bytes", maxPhrase)
	}
	text := strings.Join(strings.Fields(strings.ToLower(strings.TrimPrefix(phrase, "\ufeff"))), " ")
	if text = strings.TrimRight(text, ".! "); text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// words is the part of a phrase that is still to be read.
type words []string

var (
	// A word is a numeral, a run of letters (perhaps cut short by a dot), or any
	// other mark but a separator. No rule takes such a mark, so it ends in an error.
	wordPattern = regexp.MustCompile(`\d+/\d+|\d+\.\d+|\.\d+|\d+|\pL+(?:\. )?|[^\s,-]`)
	signs       = strings.NewReplacer("½", " 1/2", "¼", " 1/4", "¾", " 3/4", "&", " and ")

	smallNumbers = strings.Fields(`zero one two three four five six seven eight nine ten
		eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen`)
	tens = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
)

func split(text string) words {
	w := wordPattern.FindAllString(signs.Replace(text), -1)
	for i := range w {
		w[i] = strings.TrimSuffix(w[i], ". ")
	}
	return w
}

func (w *words) empty() bool { return len(*w) == 0 }

func (w *words) peek() string {
	if w.empty() {
		return ""
	}
	return (*w)[0]
}

// take reads the first of the phrases that comes next, and reports whether one did.
func (w *words) take(phrases ...string) bool {
	for _, phrase := range phrases {
		want := strings.Fields(phrase)
		if len(*w) >= len(want) && slices.Equal((*w)[:len(want)], want) {
			*w = (*w)[len(want):]
			return true
		}
	}
	return false
}

// trim drops phrase from the end.
func (w *words) trim(phrase string) {
	want := strings.Fields(phrase)
	if n := len(*w) - len(want); n >= 0 && slices.Equal((*w)[n:], want) {
		*w = (*w)[:n]
	}
}

// pick reads one of names, and returns its index or -1.
func (w *words) pick(names []string) int {
	return slices.IndexFunc(names, func(name string) bool { return w.take(name) })
}

// amount reads how many of a unit are meant, or returns nil.
func (w *words) amount() *big.Rat {
	if part := w.part(); part != nil {
		w.take("of")
		w.take("an", "a")
		return part
	}
	if w.take("a couple of", "a couple", "couple of", "couple") {
		return big.NewRat(2, 1)
	}
	whole := w.number()
	if whole == nil {
		return nil
	}
	part := w.andPart()
	if part == nil && strings.Contains(w.peek(), "/") {
		part = w.part()
	}
	if part != nil {
		whole.Add(whole, part)
	}
	return whole
}

// number reads a numeral or a spelled number below a thousand, or returns nil.
func (w *words) number() *big.Rat {
	if numeral, ok := new(big.Rat).SetString(w.peek()); ok && !strings.Contains(w.peek(), "/") {
		w.take(w.peek())
		return numeral
	}
	n, ok := 1, w.take("an", "a")
	if !ok {
		if n, ok = w.spelled(); !ok {
			return nil
		}
	}
	if w.take("hundred") {
		n *= 100
		rest := *w
		rest.take("and")
		if more, ok := rest.spelled(); ok {
			n, *w = n+more, rest
		}
	}
	return big.NewRat(int64(n), 1)
}

// spelled reads a number below a hundred, such as "twenty five".
func (w *words) spelled() (int, bool) {
	if i := w.pick(tens); i >= 0 {
		return (i+2)*10 + w.pick(smallNumbers[1:10]) + 1, true
	}
	i := w.pick(smallNumbers)
	return i, i >= 0
}

// part reads a fraction such as "a half" or "3/4", or returns nil.
func (w *words) part() *big.Rat {
	switch {
	case w.take("half", "a half", "one half"):
		return big.NewRat(1, 2)
	case w.take("quarter", "a quarter", "one quarter"):
		return big.NewRat(1, 4)
	case w.take("three quarters", "three quarter", "3 quarters"):
		return big.NewRat(3, 4)
	}
	var above, below int64
	if _, err := fmt.Sscanf(w.peek(), "%d/%d", &above, &below); err != nil || above >= below {
		return nil
	}
	w.take(w.peek())
	return big.NewRat(above, below)
}

// andPart reads "and a half" and its like, or nothing.
func (w *words) andPart() *big.Rat {
	rest := *w
	if !rest.take("and") {
		return nil
	}
	part := rest.part()
	if part != nil {
		*w = rest
	}
	return part
}
