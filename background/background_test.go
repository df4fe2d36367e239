package background_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
)

const (
	amsterdam = "Europe/Amsterdam" // in 2027 the clocks change on 28 March and 31 October
	newYork   = "America/New_York" // on 14 March and 7 November
	stamp     = "2006-01-02 15:04 -07"
)

func zone(name string) *time.Location { return events.Caller{Timezone: name}.Location() }

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(stamp, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func quiet(t *testing.T, text string) background.QuietHours {
	t.Helper()
	q, err := background.ParseQuietHours(text)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func ExampleSchedule_Next() {
	weekdays := background.Schedule{Cron: "30 7 * * mon-fri", Timezone: "Europe/Oslo"}
	friday := time.Date(2027, time.March, 26, 12, 0, 0, 0, time.UTC)
	fmt.Println(weekdays.Next(friday, friday, time.UTC)) // the clocks go forward that weekend
	// Output: 2027-03-29 05:30:00 +0000 UTC
}

func ExampleQuietHours() {
	night, _ := background.ParseQuietHours("10pm to 7am")
	late := time.Date(2027, time.May, 1, 23, 0, 0, 0, time.UTC)
	fmt.Println(night.Until(late, time.UTC))
	// Output: 2027-05-02 07:00:00 +0000 UTC
}

func TestQuietHoursAreReadAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{"10pm to 7am", " 22:00 – 7:00 ", "10 PM until 7 AM", "22.00-07.00"} {
		if quiet(t, text) != quiet(t, "22:00-07:00") {
			t.Errorf("%q reads differently", text)
		}
	}
	for _, text := range []string{"", "22:00", "22-7", "7am-7:00", "22:00-25:00", "1am-2am-3am", "10pm to 8h", "now to 7am", "22h-7h30", "10pm to monday 7am"} {
		if q, err := background.ParseQuietHours(text); err == nil {
			t.Errorf("%q was read as %v", text, q)
		}
	}
}

func TestQuietHoursEndByTheWallClock(t *testing.T) {
	for _, c := range []struct{ hours, zone, now, want string }{
		{"22:00-07:00", amsterdam, "2027-01-10 21:59 +01", "2027-01-10 21:59 +01"},
		{"22:00-07:00", amsterdam, "2027-01-10 22:00 +01", "2027-01-11 07:00 +01"},
		{"22:00-07:00", amsterdam, "2027-01-11 00:00 +01", "2027-01-11 07:00 +01"},
		{"22:00-07:00", amsterdam, "2027-01-11 07:00 +01", "2027-01-11 07:00 +01"},
		{"22:00-07:00", amsterdam, "2027-03-27 23:00 +01", "2027-03-28 07:00 +02"},
		{"22:00-07:00", amsterdam, "2027-10-30 23:00 +02", "2027-10-31 07:00 +01"},
		{"22:00-07:00", newYork, "2027-03-13 23:00 -05", "2027-03-14 07:00 -04"},
		{"22:00-07:00", newYork, "2027-11-06 23:00 -04", "2027-11-07 07:00 -05"},
		{"10pm to midnight", newYork, "2027-12-31 23:00 -05", "2028-01-01 00:00 -05"},
		{"13:00-15:00", newYork, "2027-06-01 14:00 -04", "2027-06-01 15:00 -04"},
		// An end that the clocks skip moves with them, and one that they repeat is the first.
		{"22:00-02:30", amsterdam, "2027-03-28 01:45 +01", "2027-03-28 03:30 +02"},
		{"22:00-02:30", newYork, "2027-03-14 01:45 -05", "2027-03-14 03:30 -04"},
		{"02:30-07:00", newYork, "2027-03-14 01:45 -05", "2027-03-14 01:45 -05"},
		{"22:00-02:30", amsterdam, "2027-10-30 23:00 +02", "2027-10-31 02:30 +02"},
		{"22:00-01:30", newYork, "2027-11-06 23:00 -04", "2027-11-07 01:30 -04"},
	} {
		if got := quiet(t, c.hours).Until(at(t, c.now), zone(c.zone)).In(zone(c.zone)).Format(stamp); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAddCountsOnlyOpenMinutes(t *testing.T) {
	changes := []time.Time{at(t, "2027-03-13 00:00 +00"), at(t, "2027-03-27 00:00 +00"), at(t, "2027-10-30 00:00 +00"), at(t, "2027-11-06 00:00 +00")}
	const step = 30 * time.Minute
	rapid.Check(t, func(r *rapid.T) {
		from, length := rapid.IntRange(0, 47).Draw(r, "from"), rapid.IntRange(1, 44).Draw(r, "length")
		to := (from + length) % 48
		q := quiet(t, fmt.Sprintf("%02d:%02d-%02d:%02d", from/2, from%2*30, to/2, to%2*30))
		z := zone(rapid.SampledFrom([]string{amsterdam, newYork}).Draw(r, "zone"))
		start := rapid.SampledFrom(changes).Draw(r, "day").Add(step * time.Duration(rapid.IntRange(0, 96).Draw(r, "start")))
		want := step * time.Duration(rapid.IntRange(1, 60).Draw(r, "steps"))
		var open time.Duration
		for now, end := start, q.Add(start, want, z); now.Before(end); now = now.Add(step) {
			if q.Until(now, z).Equal(now) {
				open += step
			}
		}
		if open != want {
			r.Fatalf("%v were open, want %v", open, want)
		}
	})
}

func TestQuietHoursCountTowardANotificationAndNotTowardExpiry(t *testing.T) {
	hours := events.Impulse{DueAfter: when.Duration(2 * time.Hour), ExpiresAfter: when.Duration(3 * time.Hour)}
	alarm := hours
	alarm.Delivery = events.Interrupt
	for w, want := range map[*background.Waiting]string{
		{Impulse: hours}: "07:00 09:00", {Impulse: alarm}: "23:00 00:00", {Impulse: hours, Asked: true}: "23:00 00:00",
	} {
		new(background.Queue).Add(w, at(t, "2027-01-10 21:00 +00"), quiet(t, "22:00-07:00"), time.UTC)
		if got := w.NotifyAt.UTC().Format("15:04 ") + w.ExpiresAt.UTC().Format("15:04"); got != want {
			t.Errorf("%+v: got %s, want %s", w, got, want)
		}
	}
}

func TestCronFollowsTheWallClock(t *testing.T) {
	for _, c := range []struct{ cron, zone, from, want string }{
		{"0 8 * * *", amsterdam, "2027-03-27 07:00 +01", "27 08:00+01 28 08:00+02"},
		{"30 2 * * *", amsterdam, "2027-03-27 12:00 +01", "28 03:30+02 29 02:30+02"},
		{"30 2 * * *", amsterdam, "2027-10-30 12:00 +02", "31 02:30+02 01 02:30+01"},
		{"30 2 * * *", newYork, "2027-03-13 12:00 -05", "14 03:30-04 15 02:30-04"},
		{"30 1 * * *", newYork, "2027-11-06 12:00 -04", "07 01:30-04 08 01:30-05"},
		{"0,30 * * * *", newYork, "2027-03-14 01:15 -05", "14 01:30-05 14 03:00-04 14 03:30-04 14 04:00-04"},
		{"0,30 2 * * *", amsterdam, "2027-03-28 01:00 +01", "28 03:00+02 28 03:30+02 29 02:00+02"},
		{"0,30 2 * * *", amsterdam, "2027-10-31 01:00 +02", "31 02:00+02 31 02:30+02 01 02:00+01"},
		{"@daily", newYork, "2027-11-06 12:00 -04", "07 00:00-04 08 00:00-05"},
	} {
		s, now := background.Schedule{Cron: c.cron}, at(t, c.from)
		var got []string
		for range strings.Count(c.want, ":") {
			now = s.Next(now, now, zone(c.zone))
			got = append(got, now.In(zone(c.zone)).Format("02 15:04-07"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestARepeatedTimeIsNotRunAgainAfterALateRun(t *testing.T) {
	s := background.Schedule{Cron: "30 2 * * *"}
	// The run of 02:30 was made late, after the clocks had gone back.
	got := s.Next(at(t, "2027-10-31 02:30 +02"), at(t, "2027-10-31 02:10 +01"), zone(amsterdam))
	if !got.Equal(at(t, "2027-11-01 02:30 +01")) {
		t.Error(got)
	}
}

func TestAnIntervalKeepsItsBeatAndSkipsWhatItMissed(t *testing.T) {
	s := background.Schedule{Every: when.Duration(time.Hour)}
	if got := s.Next(at(t, "2027-03-27 23:10 +01"), at(t, "2027-03-28 05:40 +02"), zone(amsterdam)); !got.Equal(at(t, "2027-03-28 06:10 +02")) {
		t.Error(got)
	}
}

func TestBadSchedulesNameTheirFault(t *testing.T) {
	for text, want := range map[string]string{
		`{"cron":"@daily","tool":"t"}`:                                 "needs an id",
		`{"id":"s","tool":"t"}`:                                        "either Every or Cron",
		`{"id":"s","every":"1h","cron":"@daily","tool":"t"}`:           "either Every or Cron",
		`{"id":"s","every":"1h"}`:                                      "either Impulse or Tool",
		`{"id":"s","every":"10ms","tool":"t"}`:                         "a second or more",
		`{"id":"s","cron":"@daily","timezone":"Mars/Base","tool":"t"}`: "Mars/Base",
		`{"id":"s","cron":"TZ=UTC","tool":"t"}`:                        "as Timezone",
		`{"id":"s","cron":"@every 1s","tool":"t"}`:                     "as Every",
		`{"id":"s","cron":"0 8 * *","tool":"t"}`:                       "cannot be read",
		`{"id":"s","cron":"0 25 * * *","tool":"t"}`:                    "cannot be read",
		`{"id":"s","cron":"0 8 30 feb *","tool":"t"}`:                  "never comes",
		`{"id":"s","every":"1h","impulse":{"instruction":" "}}`:        "needs an instruction",
	} {
		var s background.Schedule
		if err := json.Unmarshal([]byte(text), &s); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Check(time.Now()); !errors.Is(err, events.CodeInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSevenIsSundayToo(t *testing.T) {
	for line, want := range map[string]string{"0 9 * * 7": "0 9 * * 0", "0 9 7 7 1,5-7": "0 9 7 7 1,5-6,0"} {
		if s, err := (background.Schedule{ID: "s", Tool: "t", Cron: line}).Check(time.Now()); err != nil || s.Cron != want {
			t.Errorf("%q became %q: %v", line, s.Cron, err)
		}
	}
}
