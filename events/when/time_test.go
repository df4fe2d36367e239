package when_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events/when"
)

func localTime(t testing.TB, zone, stamp string) time.Time {
	loc, err := when.Zone(zone)
	if err != nil {
		t.Fatal(err)
	}
	now, err := time.ParseInLocation(time.DateTime, stamp, loc)
	if err != nil {
		t.Fatal(err)
	}
	return now
}

func checkTimes(t *testing.T, now time.Time, table map[string][]string) {
	t.Helper()
	for want, phrases := range table {
		for _, phrase := range phrases {
			if got, err := when.ParseTime(phrase, now); err != nil || got.Format("2006-01-02 15:04 MST") != want {
				t.Errorf("%q = %v, %v; want %s", phrase, got, err, want)
			}
		}
	}
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	checkTimes(t, localTime(t, "Europe/Oslo", "2027-06-09 14:00:00"), map[string][]string{ // a Wednesday
		"2027-06-09 14:00 CEST": {"now"},
		"2027-06-09 15:30 CEST": {"in an hour and a half", "90 minutes from now", "15:30", "15.30", "3:30 P.M.", "half past three this afternoon", "three thirty pm"},
		"2027-06-09 21:45 CEST": {"quarter to ten pm", "tonight at 9:45", "9:45 in the evening", "Wednesday 21:45:00", "today at 21:45"},
		"2027-06-10 00:00 CEST": {"midnight", "12am", "tonight at 12", "Wednesday at midnight", "00:00"},
		"2027-06-10 01:00 CEST": {"tonight at 1", "1 at night", "1am"},
		"2027-06-10 07:05 CEST": {"7:05", "seven oh five am", "five past 7 tomorrow morning", "7:05am on Thurs.", "in 1 day at 07:05"},
		"2027-06-10 12:00 CEST": {"12 noon", "12pm", "tomorrow at 12 o'clock in the afternoon"},
		"2027-06-14 09:00 CEST": {"next monday at 9am", "Mon, June 14th, 9 AM", "9am on the 14th of June 2027", "2027-06-14T09:00", "2027-06-14 07:00:00z"},
		"2027-06-16 09:00 CEST": {"wednesday 9am", "next Wednesday 9am", "in a week at 9am"},
		"2028-02-29 10:00 CET":  {"29 feb 10:00"},
		"2028-01-05 18:00 CET":  {"Jan 5 6pm"},
	})
}

func TestTimesAcrossAChangeOfClocks(t *testing.T) {
	checkTimes(t, localTime(t, "Europe/Amsterdam", "2027-03-27 20:00:00"), map[string][]string{
		"2027-03-28 08:00 CEST": {"tomorrow at 8am", "in 11 hours"},
		"2027-03-28 03:30 CEST": {"tomorrow at 2:30am"},
	})
	checkTimes(t, localTime(t, "America/New_York", "2027-03-13 20:00:00"), map[string][]string{
		"2027-03-14 03:15 EDT": {"2:15am", "3:15am"},
	})
	autumn := localTime(t, "America/New_York", "2027-11-07 00:45:00")
	checkTimes(t, autumn, map[string][]string{"2027-11-07 01:30 EDT": {"1:30am", "tonight at 1:30"}})
	checkTimes(t, autumn.Add(time.Hour), map[string][]string{"2027-11-07 01:30 EST": {"1:30am"}})
}

func TestBadTimesNameTheCause(t *testing.T) {
	now := localTime(t, "UTC", "2027-06-09 14:00:00")
	for cause, phrases := range map[string][]string{
		"empty":              {" "},
		"month could come":   {"6/7 at 9am", "06.07.2027 10:00", "06-07-2027 10:00"},
		"no such date":       {"31 June at 9am", "2027-02-29 10:00", "Friday 14 June 9am"},
		"no such time":       {"24:30", "9:60", "13pm"},
		"morning or evening": {"at 8", "tomorrow at half past nine"},
		"no time of day":     {"tomorrow", "friday evening"},
		"this week or":       {"next Friday at 9am"},
		"not in the morning": {"9pm in the morning"},
		"fixed length":       {"in 2 months"},
		"not understood":     {"later", "9am sharp", "9am 10am", "today tomorrow 9am", "9am PST", "2027-06-14 09:00+02"},
	} {
		for _, phrase := range phrases {
			if got, err := when.ParseTime(phrase, now); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q = %v, %v; want an error with %q", phrase, got, err, cause)
			}
		}
	}
}

func TestWrittenTimesSurviveARoundTrip(t *testing.T) {
	start := localTime(t, "Australia/Lord_Howe", "2027-01-01 00:00:00")
	rapid.Check(t, func(t *rapid.T) {
		want := start.Add(time.Duration(rapid.IntRange(0, 1e6).Draw(t, "minutes")) * time.Minute)
		for _, layout := range []string{time.RFC3339, time.DateTime, time.Kitchen, "Monday 15:04", "Mon 2 Jan 2006 at 3:04 pm", "January 2 15:04"} {
			phrase := want.Format(layout)
			if got, err := when.ParseTime(phrase, want.Add(-time.Minute)); err != nil || !got.Equal(want) {
				t.Fatalf("%q = %v, %v; want %v", phrase, got, err, want)
			}
		}
	})
}
