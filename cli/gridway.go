package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/tell"
)

// A field is a KEY=value line under -f, and an element or attribute under -x.
type field struct{ key, value string }

func (a *app) printFields(fields []field) {
	for _, f := range fields {
		a.printf("%s=%s\n", printable(f.key), printable(f.value))
	}
}

// printRow prints a line of one of GridWay's tables, whose format has only %s.
func (a *app) printRow(format string, cells ...string) {
	a.printf("%s\n", formatRow(format, cells))
}

func (a *app) printHeader(l layout, format string, cells ...string) {
	if !l.noHeader {
		a.printf("%s\n", paletteOf(a.stdout).paint(styleHeader, formatRow(format, cells)))
	}
}

func formatRow(format string, cells []string) string {
	args := make([]any, len(cells))
	for i, cell := range cells {
		args[i] = printable(cell)
	}
	return fmt.Sprintf(format, args...)
}

// A document is GridWay's XML, printed as it is built.
type document struct {
	*app
	open []string
}

func (a *app) document(command string, attributes ...field) *document {
	a.printf(`<?xml version="1.0" encoding="iso-8859-1"?>
<gridway xmlns="http://gridway.org" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://gridway.org gridway.xsd">
`)
	d := &document{app: a}
	d.begin(command, attributes...)
	return d
}

func (d *document) begin(name string, attributes ...field) {
	d.line("<%s>", tag(name, attributes))
	d.open = append(d.open, name)
}

func (d *document) empty(name string, attributes ...field) { d.line("<%s/>", tag(name, attributes)) }

func (d *document) children(fields ...field) {
	for _, f := range fields {
		d.line("<%s>%s</%[1]s>", f.key, escapeXML(f.value))
	}
}

func (d *document) end() {
	name := d.open[len(d.open)-1]
	d.open = d.open[:len(d.open)-1]
	d.line("</%s>", name)
}

func (d *document) close() {
	d.end()
	d.printf("</gridway>\n")
}

func (d *document) line(format string, args ...any) {
	d.printf(strings.Repeat("  ", len(d.open))+format+"\n", args...)
}

func tag(name string, attributes []field) string {
	words := []string{name}
	for _, f := range attributes {
		words = append(words, f.key+`="`+escapeXML(f.value)+`"`)
	}
	return strings.Join(words, " ")
}

// escapeXML gives plain ASCII, which is right in the encoding that GridWay
// declares and in UTF-8 alike.
func escapeXML(text string) string {
	var escaped bytes.Buffer
	_ = xml.EscapeText(&escaped, []byte(text)) // a Buffer takes every write
	var ascii strings.Builder
	for _, r := range escaped.String() {
		if r < unicode.MaxASCII {
			ascii.WriteRune(r)
		} else {
			fmt.Fprintf(&ascii, "&#%d;", r)
		}
	}
	return ascii.String()
}

// GridWay's two ways to write an instant.
const (
	gridwayTime     = "15:04:05"
	gridwayDateTime = "02/01 15:04:05"
)

func gridwayInstant(t *time.Time, format string) string {
	if t != nil {
		return t.Local().Format(format)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '-'
		}
		return r
	}, format)
}

func gridwaySpan(seconds float64) string {
	s := int64(seconds)
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

// A hostIndex finds a host's number and batch system by its name.
type hostIndex map[string]indexedHost

type indexedHost struct {
	id   int
	lrms string
}

func (a *app) hostIndex(ctx context.Context) (hostIndex, error) {
	hosts, err := a.daemon.Hosts(ctx)
	index := make(hostIndex, len(hosts))
	for i, h := range hosts {
		index[h.Name] = indexedHost{i, lrms(h)}
	}
	return index, err
}

func lrms(h client.Host) string { return cmp.Or(h.Attributes[host.LRMSName].Text, h.Driver) }

// id gives GridWay's HID, or -1 for a site that has since been removed.
func (x hostIndex) id(name string) string {
	if h, ok := x[name]; ok {
		return fmt.Sprint(h.id)
	}
	return "-1"
}

// contact gives a host as GridWay shows it: host/LRMS_NAME.
func (x hostIndex) contact(name string) string { return tell.Place(name, x[name].lrms) }
