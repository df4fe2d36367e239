package files

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An automaton runs a regular expression at one table look-up for each byte.
// It works out a move the first time that the text needs it, and forgets them all if they take too much room.
// A state is named by the offset of its row in table. Each line starts in state 0.
type automaton struct {
	program *syntax.Prog
	table   []int32
	wide    map[[2]int32]int32 // the moves on runes beyond ASCII, by state and rune
	states  []state
	named   map[state]int32
	size    int    // in bytes, roughly
	seen    []bool // by instruction, within one move
}

type state struct {
	threads  string // the instructions that are under way, in order, two bytes each
	previous rune   // -1, 'a' or ' ': all that ^ and \b need to know
}

const (
	row       = 256
	endOfLine = '\n' // which is in no line
	maxMemory = 4 << 20

	unknown, matched = -1, -2
)

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, seen: make([]bool, len(program.Inst))}
	a.forget()
	return a
}

func (a *automaton) forget() {
	a.table, a.states, a.size = a.table[:0], a.states[:0], 0
	a.wide, a.named = map[[2]int32]int32{}, map[state]int32{}
	a.name(state{previous: -1})
}

func (a *automaton) name(s state) int32 {
	name, ok := a.named[s]
	if !ok {
		name = int32(len(a.table))
		a.named[s], a.states = name, append(a.states, s)
		a.table = append(a.table, slices.Repeat([]int32{unknown}, row)...)
		a.size += 4*row + len(s.threads)
	}
	return name
}

// find returns where the first match in line ends, or -1 if there is none or ctx ends.
func (a *automaton) find(ctx context.Context, line []byte) int {
	var now int32
	for i := 0; ; {
		for table := a.table; i < len(line); i++ {
			next := table[int(now)+int(line[i])]
			if next < 0 {
				break
			}
			now = next
		}
		r, size := rune(endOfLine), 0
		if i < len(line) {
			r, size = utf8.DecodeRune(line[i:])
		}
		next := int32(unknown)
		if r < utf8.RuneSelf {
			next = a.table[now+r]
		} else if known, ok := a.wide[[2]int32{now, r}]; ok {
			next = known
		}
		if next == unknown {
			if ctx.Err() != nil {
				return -1
			}
			next = a.learn(now, r)
		}
		if next == matched {
			return i
		} else if size == 0 {
			return -1
		}
		now, i = next, i+size
	}
}

func (a *automaton) learn(from int32, r rune) int32 {
	s := a.states[from/row]
	if a.size > maxMemory {
		a.forget()
		from = a.name(s)
	}
	to := a.move(s, r)
	if r < utf8.RuneSelf {
		a.table[from+r] = to
	} else {
		a.wide[[2]int32{from, r}], a.size = to, a.size+32
	}
	return to
}

// move advances each thread, and one that starts here, over r.
func (a *automaton) move(s state, r rune) int32 {
	if r == endOfLine {
		r = -1
	}
	pending := []uint32{uint32(a.program.Start)}
	for thread := range slices.Chunk([]byte(s.threads), 2) {
		pending = append(pending, uint32(binary.BigEndian.Uint16(thread)))
	}
	var moved []uint32
	for clear(a.seen); len(pending) > 0; {
		pc := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(s.previous, r) == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if r >= 0 && inst.MatchRune(r) {
				moved = append(moved, inst.Out)
			}
		}
	}
	slices.Sort(moved)
	var threads []byte
	for _, pc := range slices.Compact(moved) {
		threads = binary.BigEndian.AppendUint16(threads, uint16(pc))
	}
	if syntax.IsWordChar(r) {
		return a.name(state{string(threads), 'a'})
	}
	return a.name(state{string(threads), ' '})
}
