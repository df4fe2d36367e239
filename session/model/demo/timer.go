package demo

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/events/when"
)

const maxWords = 40 // in a request that a rule reads

var (
	// filler is what a request about a timer holds besides its duration and its name.
	filler = strings.Fields(`a an the my me i i'd you can could would will like want need please thanks hey hi ok okay now
		set start make create give put add up on new another second timer countdown remind wake for in of to about called named and it call`)
	// reminderFiller is shorter, since a reminder's text is a phrase, such as "call Ann" or "put the bins out".
	reminderFiller = regexp.MustCompile(`(?i)^.*?\b(remind me|wake me( up)?|reminder|alarm)\b( (for|to|about|that|of)\b)?|^(to|about|that|of)\b|\b(please|thanks)$`)
	changeFiller   = strings.Fields(`the my i i'd you can could would like want please thanks ok okay now on to for of from off by with more another
		add give put extend take subtract remove shorten reduce change move reset restart make set postpone delay snooze cancel stop delete clear turn it`)
	unread = regexp.MustCompile(`^([-−\d]|(minus|negative|few|several|months?|years?|thousand|every|each|daily)$)`)
	mark   = regexp.MustCompile(`[,;:.!?"“”]+(\s|$)|["“]`)
)

func wordsOf(text string) []string { return strings.Fields(mark.ReplaceAllString(text, " ")) }

func isDuration(phrase string) bool { _, err := when.ParseDuration(phrase); return err == nil }

func isTime(phrase string) bool { _, err := when.ParseTime(phrase, time.Now()); return err == nil }

// cut splits words around the longest run that reads, which is "" if there is none or it may be part of something longer.
func cut(words []string, reads func(string) bool) (before []string, phrase string, after []string) {
	from, to := 0, 0
	for i := range words {
		for j := len(words); j-i > to-from; j-- {
			run := strings.Join(words[i:j], " ")
			another := strings.EqualFold(run, "a second") && j < len(words) // as in "a second timer"
			if reads(run) && !another {
				from, to = i, j
			}
		}
	}
	// A number just beside the run, as in "5 to 10 minutes", may belong to it.
	beside := slices.Concat(words[max(from-2, 0):from], words[to:min(to+1, len(words))])
	if from == to || slices.ContainsFunc(beside, unread.MatchString) {
		return nil, "", nil
	}
	return words[:from], strings.Join(words[from:to], " "), words[to:]
}

var preposition = regexp.MustCompile(`(?i)^(for|in|after) `)

// setTimer names the timer by what is left beside its duration.
func setTimer(text string) answer {
	before, duration, after := cut(wordsOf(text), isDuration)
	if duration == "" {
		return answer{text: `For how long? Say it in one go, as in "set a timer for 5 minutes".`}
	}
	name := trim(after, filler)
	if name == "" {
		name = trim(before, filler)
	}
	return call("set_timer", fields{"duration": preposition.ReplaceAllString(duration, ""), "name": name})
}

func setReminder(text string) answer {
	before, at, after := cut(wordsOf(text), isTime)
	if at == "" {
		return answer{text: `When? Say one time, as in "remind me tomorrow at 8am to call Ann".`}
	}
	var says []string
	for _, side := range [][]string{before, after} {
		says = append(says, strings.Fields(reminderFiller.ReplaceAllString(strings.Join(side, " "), ""))...)
	}
	return call("set_reminder", fields{"time": at, "text": strings.Join(says, " ")})
}

// changeTimer gives the phrase that reads to an argument, and takes the rest as the name.
func changeTimer(argument string, reads func(string) bool) func(string) answer {
	return func(text string) answer {
		// The amount is on one side of the last "to", "by" and so on, and the name, which may be a duration too, on the other.
		words := wordsOf(text)
		for i, word := range slices.Backward(words) {
			if !slices.Contains([]string{"to", "by", "from", "off", "on", "for", "until"}, strings.ToLower(word)) {
				continue
			}
			left, right := trim(words[:i], changeFiller), trim(words[i+1:], changeFiller)
			if reads(right) {
				return call("change_timer", fields{argument: right, "name": left})
			} else if left = strings.Replace(left, " more ", " ", 1); reads(left) {
				return call("change_timer", fields{argument: left, "name": right})
			}
		}
		if before, amount, after := cut(wordsOf(strings.Replace(text, " more ", " ", 1)), reads); amount != "" {
			return call("change_timer", fields{argument: amount, "name": trim(slices.Concat(before, after), changeFiller)})
		}
		return answer{text: `Say it in one go, as in "add 2 minutes to the tea timer" or "move my reminder to 9am".`}
	}
}

var renaming = regexp.MustCompile(`(?i)\brename\b(.*?)\b(?:to|as)\b(.+)`)

func renameTimer(text string) answer {
	said := renaming.FindStringSubmatch(text)
	return call("change_timer", fields{"name": trim(wordsOf(said[1]), changeFiller), "new_name": strings.Join(wordsOf(said[2]), " ")})
}

func cancelTimer(text string) answer {
	return call("cancel_timer", fields{"name": trim(wordsOf(text), changeFiller)})
}

func trim(words, filler []string) string {
	isFiller := func(word string) bool { return slices.Contains(filler, strings.ToLower(word)) }
	for len(words) > 0 && isFiller(words[0]) {
		words = words[1:]
	}
	for len(words) > 0 && isFiller(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return strings.Join(words, " ")
}
