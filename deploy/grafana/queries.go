package main

import "fmt"

// These write PromQL. A series is named without its prefix, and by lists labels, or is empty.

const gateways = `{job="unirealtime"}`

func sum(by, of string) string {
	if by == "" {
		return "sum(" + of + ")"
	}
	return "sum by (" + by + ") (" + of + ")"
}

func level(series, by string) string { return sum(by, "unirealtime_"+series) }

func perSecond(series, by string) string {
	return sum(by, "rate(unirealtime_"+series+"[$__rate_interval])")
}

func perMinute(series, by string) string { return "60 * " + perSecond(series, by) }

// inRange counts over the time that the dashboard shows.
func inRange(series string) string { return sum("", "increase(unirealtime_"+series+"[$__range])") }

// lately counts over a time that is long enough to steady a figure on a quiet gateway.
func lately(series, by string) string { return sum(by, "increase(unirealtime_"+series+"[5m])") }

func quantile(q float64, buckets string) string {
	return fmt.Sprintf("histogram_quantile(%g, %s)", q, buckets)
}

// slowest is the 95th percentile for each value of a label, leaving out those with nothing to show.
func slowest(histogram, by string) string {
	return quantile(0.95, perSecond(histogram+"_bucket", "le, "+by)) + " >= 0"
}

func percentiles(histogram string) []line {
	buckets := perSecond(histogram+"_bucket", "le")
	return []line{{"median", quantile(0.5, buckets)}, {"95%", quantile(0.95, buckets)}, {"99%", quantile(0.99, buckets)}}
}

// perTurn spreads the time that a histogram has counted over the turns.
func perTurn(histogram string) string {
	return perSecond(histogram+"_sum", "") + " / " + perSecond("turn_seconds_count", "")
}

func tokens(kind string) string { return `tokens_total{model=~"$model", kind="` + kind + `"}` }

// cost prices the tokens that count finds. Input includes cached.
func cost(count func(series string) string) string {
	return fmt.Sprintf("((%[1]s - %[2]s) * $input_price + %[2]s * $cached_price + %[3]s * $output_price) / 1e6",
		count(tokens("input")), count(tokens("cached")), count(tokens("output")))
}
