package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/tempo"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

const (
	tag     = "unirealtime"
	columns = 24
)

var (
	metricStore = common.DataSourceRef{Type: new("prometheus"), Uid: new("prometheus")}
	traceStore  = common.DataSourceRef{Type: new("tempo"), Uid: new("tempo")}
)

type board struct {
	name, title string
	variables   []variable
	rows        []row
}

// A row's panels share its width equally.
type row struct {
	title  string
	panels []panel
}

type (
	panel    func(id, width uint32) cog.Builder[dashboard.Panel]
	variable = cog.Builder[dashboard.VariableModel]
)

func newRow(title string, panels ...panel) row { return row{title, panels} }

func (b board) builder() cog.Builder[dashboard.Dashboard] { //nolint:staticcheck // Grafana 12.1 provisions files of this schema
	others := dashboard.NewDashboardLinkBuilder("Dashboards").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{tag}).KeepTime(true)
	d := dashboard.NewDashboardBuilder(b.title) //nolint:staticcheck // as above
	d.Uid(tag+"-"+b.name).Tags([]string{tag}).Link(others).Variables(b.variables).
		Time("now-30m", "now").Refresh("10s").Tooltip(dashboard.DashboardCursorSyncCrosshair)
	var id uint32
	for _, r := range b.rows {
		id++
		d.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		for _, p := range r.panels {
			id++
			d.WithPanel(p(id, columns/uint32(len(r.panels))))
		}
	}
	return d
}

func textBox(name, label, value string) variable {
	return dashboard.NewTextBoxVariableBuilder(name).Label(label).DefaultValue(dashboard.StringOrMap{String: &value})
}

// choice offers the values of a label, with all of them chosen at first.
func choice(name, label, series string) variable {
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(metricStore).
		Query(dashboard.StringOrMap{String: new("label_values(" + series + ", " + name + ")")}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Multi(true).IncludeAll(true).AllValue(".*")
}

// figure is one number. Given a limit, it is green below that and red from there on.
func figure(title, about, unit, query string, limit ...float64) panel {
	steps := []dashboard.Threshold{{Color: "text"}}
	if len(limit) > 0 {
		steps = []dashboard.Threshold{{Color: "green"}, {Color: "red", Value: &limit[0]}}
	}
	return func(id, width uint32) cog.Builder[dashboard.Panel] {
		return stat.NewPanelBuilder().Id(id).Span(width).Height(4).Title(title).Description(about).Unit(unit).NoValue("-").
			Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
			Datasource(metricStore).WithTarget(prometheus.NewDataqueryBuilder().RefId("A").Expr(query).Instant())
	}
}

type line struct{ legend, query string }

func graph(title, about, unit string, lines ...line) panel {
	var targets []cog.Builder[variants.Dataquery]
	for i, l := range lines {
		targets = append(targets, prometheus.NewDataqueryBuilder().RefId(string(rune('A'+i))).Expr(l.query).LegendFormat(l.legend).Range())
	}
	return func(id, width uint32) cog.Builder[dashboard.Panel] {
		return timeseries.NewPanelBuilder().Id(id).Span(width).Height(8).Title(title).Description(about).Unit(unit).Min(0).FillOpacity(10).
			Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
			Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
			Datasource(metricStore).Targets(targets)
	}
}

// traces lists what a TraceQL query finds. Each line opens its trace.
func traces(title, about, query string) panel {
	return func(id, width uint32) cog.Builder[dashboard.Panel] {
		return table.NewPanelBuilder().Id(id).Span(width).Height(10).Title(title).Description(about).Datasource(traceStore).
			WithTarget(tempo.NewDataqueryBuilder().RefId("A").QueryType("traceql").Query(query).Limit(50).TableType(tempo.SearchTableTypeTraces))
	}
}
