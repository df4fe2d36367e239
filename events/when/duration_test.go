package when_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events/when"
)

func ExampleParseDuration() {
	d, _ := when.ParseDuration("an hour and a half")
	fmt.Println(d, "is", when.Say(d))
	// Output: 1h30m0s is 1 hour 30 minutes
}

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	for want, phrases := range map[string][]string{
		"0s":    {"0", "0s", "zero minutes", "0.0"},
		"250ms": {"250ms", ".25s", "0.25 seconds", "a quarter second", "PT0.25S"},
		"45s":   {"45S", "forty-five secs", "for 45 seconds!", "\ufeff45\u00a0sec\r\n", "three quarters of a minute"},
		"2m":    {"a couple of minutes", "a hundred and twenty seconds", "2-minute", "two min.", "2 minutes from now"},
		"3m30s": {"3m30", "three and a half minutes", "3½ min", "3 1/2 minutes", "3 min. 30 sec.", "3 minutes and a half"},
		"10m":   {"010m", "in ten minutes"},
		"30m":   {"half hour", "a half hour", "half an hour", "1/2 hour", "half of an hour"},
		"1h15m": {"1h15", "an hour and a quarter", "1.25h", "one hour & fifteen minutes", "pt1h15m", "1h15m0s"},
		"2h5m":  {"2 hrs 5", "2h05", "2 hours, and 5 minutes"},
		"36h":   {"a day and a half", "P1DT12H", "1d,12h", "one and a half days"},
		"504h":  {"3 weeks", "P3W"},
	} {
		d, _ := time.ParseDuration(want)
		for _, phrase := range phrases {
			if got, err := when.ParseDuration(phrase); err != nil || got != d {
				t.Errorf("%q = %v, %v; want %v", phrase, got, err, d)
			}
		}
	}
}

func TestBadDurationsNameTheCause(t *testing.T) {
	for cause, phrases := range map[string][]string{
		"empty":            {"", " \t"},
		"no unit":          {"7", "1.5", "twenty", "1 day 2", "1h75", "half"},
		"negative":         {"-3s", "− 3s", "in -3s", "1h -5m", "minus one hour", "2 days ago"},
		"hours or minutes": {"2:15"},
		"thousands":        {"1,500 seconds", "1,5h"},
		"fixed length":     {"2 months", "a year", "P1M", "P1Y2D"},
		"too long":         {"300000000 hours", "106752 days"},
		"vague":            {"a few minutes", "a while"},
		"each unit once":   {"5m 5m", "10 seconds 2 hours"},
		"ends too soon":    {"in", "5 minutes and"},
		"not understood":   {"kiwi", "3 hours tops", "5-10 minutes", "5m?", "1e3s", "1/0 hour", "minutes", "1.2.3s", "P"},
		"longer than":      {strings.Repeat("1", 999) + "s"},
	} {
		for _, phrase := range phrases {
			if got, err := when.ParseDuration(phrase); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q = %v, %v; want an error with %q", phrase, got, err, cause)
			}
		}
	}
}

func TestDurationsSurviveARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Range(0, math.MaxInt64).Draw(t, "d"))
		for _, phrase := range []string{when.Say(d), d.String()} {
			if got, err := when.ParseDuration(phrase); err != nil || got != d {
				t.Fatalf("%q = %v, %v; want %v", phrase, got, err, d)
			}
		}
		data, _ := json.Marshal(when.Duration(d))
		var back when.Duration
		if err := json.Unmarshal(data, &back); err != nil || back != when.Duration(d) {
			t.Fatalf("%s = %v, %v", data, back, err)
		}
	})
}

func TestJSONNumbersHaveNoUnit(t *testing.T) {
	for data, cause := range map[string]string{"0": "", "null": "", "30": "no unit", "true": "not a duration"} {
		var d when.Duration
		err := json.Unmarshal([]byte(data), &d)
		if (err == nil) != (cause == "") || !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: got %v, want %q", data, err, cause)
		}
	}
}
