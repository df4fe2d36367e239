package demo

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unirealtime/unirealtime/events/when"
)

const maxWords = 40 // in a request for a timer

var (
	// filler is what a request for a timer holds besides its duration and its name.
	filler = strings.Fields(`a an the my me i i'd you can could would will like want need please thanks hey hi ok okay now
		set start make create give put add up on new another second timer countdown remind wake for in of to about called named and it call`)
	unread = regexp.MustCompile(`^([-−\d]|(minus|negative|few|several|months?|years?|thousand)$)`)
	mark   = regexp.MustCompile(`[,;:.!?"“”]+(\s|$)|["“]`)
)

// setTimer takes the longest run of words that is a duration, and names the timer by what is left.
func setTimer(text string) answer {
	words := strings.Fields(mark.ReplaceAllString(text, " "))
	if len(words) > maxWords {
		return answer{text: `That is more than my rules can read. Try "set a timer for 5 minutes".`}
	}
	from, to := 0, 0
	for i := range words {
		for j := len(words); j-i > to-from; j-- {
			run := strings.Join(words[i:j], " ")
			another := strings.EqualFold(run, "a second") && j < len(words) // as in "a second timer"
			if _, err := when.ParseDuration(run); err == nil && !another {
				from, to = i, j
			}
		}
	}
	// A number just beside the duration, as in "5 to 10 minutes", may belong to it.
	beside := slices.Concat(words[max(from-2, 0):from], words[to:min(to+1, len(words))])
	if from == to || slices.ContainsFunc(beside, unread.MatchString) {
		return answer{text: `For how long? Say it in one go, as in "set a timer for 5 minutes".`}
	}
	duration := words[from:to]
	if first := strings.ToLower(duration[0]); first == "for" || first == "in" || first == "after" {
		duration = duration[1:]
	}
	arguments := fields{"duration": strings.Join(duration, " ")}
	for _, side := range [][]string{words[to:], words[:from]} {
		if name := trimFiller(side); name != "" {
			arguments["name"] = name
			break
		}
	}
	return call("set_timer", arguments)
}

func trimFiller(words []string) string {
	isFiller := func(word string) bool { return slices.Contains(filler, strings.ToLower(word)) }
	for len(words) > 0 && isFiller(words[0]) {
		words = words[1:]
	}
	for len(words) > 0 && isFiller(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return strings.Join(words, " ")
}

func timerName(data fields) string { return strings.TrimSpace(data["name"] + " timer") }
