package drawing

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct {
		axis      Axis
		low, high float64
		want      string
	}{
		{Axis{}, 0.12, 0.7, "0.1 0.2 0.3 0.4 0.5 0.6 0.7"},
		{Axis{}, -3, 7, "-4 -2 0 2 4 6 8"},
		{Axis{Zero: true}, 380, 1480, "0 200 400 600 800 1000 1200 1400 1600"},
		{Axis{Whole: true}, 0, 2, "0 1 2"},
		{Axis{Whole: true}, 5, 5, "5 6"},
		{Axis{}, 0, 3e9, "0 5e+08 1e+09 1.5e+09 2e+09 2.5e+09 3e+09"},
		{Axis{Log: true}, 120, 14000, "100 1000 10000 100000"},
		{Axis{Log: true}, 10, 10, "10 100"},
	} {
		var got []string
		for _, v := range c.axis.fit(c.low, c.high).ticks {
			got = append(got, tickText(v))
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%+v from %v to %v has %s, want %s", c.axis, c.low, c.high, got, c.want)
		}
	}
}

func TestChartPlacesPoints(t *testing.T) {
	c := Chart{
		Title:  "A curve",
		X:      Axis{Log: true},
		Series: []Series{{Points: []Point{{0, 5}, {1, 0}, {10, 4}, {20, math.Inf(1)}, {100, 8}}}},
		Marks:  []Mark{{Point{10, 4}, "best"}},
	}
	for _, want := range []string{`d="M84.0 404.0h0L484.0 224.0M884.0 44.0h0"`, `<circle cx="484.0" cy="224.0"`} {
		if svg := c.SVG(); !strings.Contains(svg, want) {
			t.Errorf("there is no %s in:\n%s", want, svg)
		}
	}
}

func TestChartsKeepLabelsText(t *testing.T) {
	const label = `</text><a href="x">&`
	chart := Chart{Title: label, X: Axis{Label: label}, Y: Axis{Label: label}, Series: []Series{{Name: label}}, Marks: []Mark{{Label: label}}}
	bars := Bars{Title: label, XLabel: label, YLabel: label, Width: 1, Height: 1, PerRow: 1, Fills: []Fill{{Name: label}}, Signs: []Sign{{Name: label}}, Rows: []Row{{Tip: label}}}
	for _, svg := range []string{chart.SVG(), bars.SVG()} {
		var read struct {
			Texts []string `xml:"text"`
			Keys  []string `xml:"g>text"`
		}
		if err := xml.Unmarshal([]byte(svg), &read); err != nil || strings.Contains(svg, "<a ") || !slices.Contains(read.Texts, label) || !slices.Contains(read.Keys, label) {
			t.Errorf("%v in:\n%s", err, svg)
		}
	}
}

func TestAnyPointsMakeAChart(t *testing.T) {
	value := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1)}))
	point := rapid.Custom(func(t *rapid.T) Point { return Point{value.Draw(t, "x"), value.Draw(t, "y")} })
	rapid.Check(t, func(t *rapid.T) {
		c := Chart{X: Axis{Log: rapid.Bool().Draw(t, "log")}, Series: []Series{{Points: rapid.SliceOfN(point, 0, 4).Draw(t, "points")}}}
		if svg := c.SVG(); strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || len(svg) > 10_000 {
			t.Error(svg)
		}
	})
}

func TestBarsJoinCells(t *testing.T) {
	b := Bars{Rows: make([]Row, 2)}
	copy(b.Rows[0].Fills[:], []uint8{1, 1, 2, 0, 1})
	b.Rows[1].Fills[Columns-1] = 1
	if got, want := b.runs(1), "M0 0h2m2 0h1M799 1h1"; got != want {
		t.Errorf("the path is %s, want %s", got, want)
	}
}
