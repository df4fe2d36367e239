package when

import (
	"errors"
	"strconv"
	"time"
)

// dawn is the hour until which a time "at night" belongs to the day before.
const dawn = 6

// A clock is a time of day as it was said.
type clock struct {
	hour, minute, second int
	shift                time.Duration // of "half past" or "ten to"
	half                 string        // "am", "pm" or ""
	full                 bool          // written as on a 24-hour clock
	midnight             bool
}

// clock reads a time of day, or nothing.
func (w *words) clock() *clock {
	rest := *w
	rest.take("at")
	c := &clock{shift: rest.shift()}
	switch {
	case rest.take("noon", "midday", "12 noon"):
		c.hour, c.half = 12, "pm"
	case rest.take("midnight", "12 midnight"):
		c.midnight = true
	default:
		var ok bool
		if c.hour, ok = rest.whole(); !ok {
			return nil
		}
		if c.minute, c.full = rest.sixtieths(); c.full {
			c.second, _ = rest.sixtieths()
		} else if c.shift == 0 && !rest.take("oclock") {
			c.minute = rest.spokenMinutes()
		}
		if half := rest.peek(); rest.take("am", "pm") {
			c.half = half
		}
	}
	*w = rest
	return c
}

// shift reads "half past", "ten to" and their like, or nothing.
func (w *words) shift() time.Duration {
	rest := *w
	var minutes int
	switch {
	case rest.take("half"):
		minutes = 30
	case rest.take("quarter", "a quarter"):
		minutes = 15
	default:
		minutes, _ = rest.whole()
		rest.take("minutes", "minute")
	}
	switch {
	case minutes < 1 || minutes > 59:
		return 0
	case rest.take("to", "before"):
		minutes = -minutes
	case !rest.take("past", "after"):
		return 0
	}
	*w = rest
	return time.Duration(minutes) * time.Minute
}

// whole reads a whole number of at most two digits.
func (w *words) whole() (int, bool) {
	if n, err := strconv.Atoi(w.peek()); err == nil && len(w.peek()) <= 2 {
		return n, w.take(w.peek())
	}
	return w.spelled()
}

// sixtieths reads a colon and two digits, or nothing.
func (w *words) sixtieths() (int, bool) {
	if rest := *w; rest.take(":") && len(rest.peek()) == 2 {
		if n, ok := rest.whole(); ok {
			*w = rest
			return n, true
		}
	}
	return 0, false
}

// spokenMinutes reads the end of "nine thirty" or "nine oh five", or nothing.
func (w *words) spokenMinutes() int {
	rest := *w
	oh := rest.take("oh")
	if n, ok := rest.spelled(); ok && oh == (n < 10) {
		*w = rest
		return n
	}
	return 0
}

// sinceMidnight is what the clock shows, on a day without a change of clocks.
// The small hours of a night count past 24.
func (c *clock) sinceMidnight(part string) (time.Duration, error) {
	hour, twelve := c.hour, c.hour >= 1 && c.hour <= 12
	switch {
	case c.midnight:
		return day + c.shift, nil
	case hour > 23 || c.minute > 59 || c.second > 59 || c.half != "" && !twelve:
		return 0, errors.New("there is no such time of day")
	case !twelve:
	case c.half == "am", c.half == "" && (part == "morning" || part == "night" && hour%12 < dawn):
		hour %= 12
	case c.half == "pm", part != "":
		hour = hour%12 + 12
	case !c.full:
		return 0, errors.New(`it could be morning or evening: add "am" or "pm"`)
	}
	if part == "night" && hour < dawn {
		hour += 24
	}
	if part != "" && (part == "morning") != (hour < 12) {
		return 0, errors.New("that time is not in the " + part)
	}
	return time.Duration(hour*3600+c.minute*60+c.second)*time.Second + c.shift, nil
}
