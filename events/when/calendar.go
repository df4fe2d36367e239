package when

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// days reads a day, or nothing. It returns the dates that could be meant, in
// order, as UTC midnights, so that adding to them never meets a change of clocks.
func (w *words) days(now time.Time) (days []time.Time, err error) {
	rest := *w
	rest.take("on")
	switch {
	case rest.take("today"):
		days = following(now, 0)
	case rest.take("tomorrow"):
		days = following(now, 1)
	case rest.take("the day after tomorrow", "day after tomorrow"):
		days = following(now, 2)
	case rest.take("in"):
		n, length := rest.number(), rest.unit()
		if n != nil && n.IsInt() && n.Num().BitLen() < 16 && length >= day {
			days = following(now, int(n.Num().Int64())*int(length/day))
		}
	default:
		days, err = rest.namedDay(now)
	}
	if days != nil {
		*w = rest
	}
	return days, err
}

// namedDay reads a weekday, a date, or both.
func (w *words) namedDay(now time.Time) ([]time.Time, error) {
	w.take("this")
	next := w.take("next")
	weekday := w.name(7, func(i int) string { return time.Weekday(i).String() })
	days, err := w.date(now)
	if err != nil || weekday < 0 && next {
		return nil, err
	}
	if weekday < 0 {
		return days, nil
	}
	if days != nil {
		days = slices.DeleteFunc(days[:min(2, len(days))], func(d time.Time) bool { return int(d.Weekday()) != weekday })
		if len(days) == 0 || len(days) == 1 && days[0].Before(following(now, 0)[0]) {
			return nil, fmt.Errorf("no such date lies ahead on a %s", time.Weekday(weekday))
		}
		return days, nil
	}
	ahead := (weekday - int(now.Weekday()) + 7) % 7
	switch {
	case !next:
		return following(now, ahead, ahead+7), nil
	case ahead == 0:
		return following(now, 7), nil
	case (int(now.Weekday())+6)%7+ahead < 7: // it comes before this week, from Monday, is over
		return nil, fmt.Errorf(`"next %s" could be this week or the next: give the date`, time.Weekday(weekday))
	}
	return following(now, ahead), nil
}

// date reads "April 3rd", "the 3rd of April 2027" and their like, or nothing.
func (w *words) date(now time.Time) ([]time.Time, error) {
	rest := *w
	monthName := func(i int) string { return time.Month(i + 1).String() }
	month := rest.name(12, monthName)
	rest.take("the")
	number, ok := rest.whole()
	rest.take("st", "nd", "rd", "th")
	if month < 0 {
		rest.take("of")
		month = rest.name(12, monthName)
	}
	if !ok || month < 0 {
		return nil, nil
	}
	var year int
	if n, err := strconv.Atoi(rest.peek()); err == nil && len(rest.peek()) == 4 {
		year, rest = n, rest[1:]
	}
	*w = rest
	return dates(now, year, time.Month(month+1), number)
}

// name reads one of count names, or three or more of its first letters, and returns its index or -1.
func (w *words) name(count int, name func(int) string) int {
	for i := range count {
		if word := w.peek(); len(word) >= 3 && strings.HasPrefix(strings.ToLower(name(i)), word) {
			w.take(word)
			return i
		}
	}
	return -1
}

// dates lists a date in a year or, if that is 0, in enough years to hold a leap day.
func dates(now time.Time, year int, month time.Month, number int) ([]time.Time, error) {
	last := year
	if year == 0 {
		year, last = now.Year(), now.Year()+8
	}
	var found []time.Time
	for ; year <= last; year++ {
		if d := time.Date(year, month, number, 0, 0, 0, 0, time.UTC); d.Month() == month && d.Day() == number {
			found = append(found, d)
		}
	}
	if found == nil {
		return nil, errors.New("there is no such date")
	}
	return found, nil
}

// following lists the dates that are so many days after now's.
func following(now time.Time, days ...int) (found []time.Time) {
	for _, n := range days {
		found = append(found, time.Date(now.Year(), now.Month(), now.Day()+n, 0, 0, 0, 0, time.UTC))
	}
	return found
}
