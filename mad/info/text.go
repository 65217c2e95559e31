package info

import (
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/host"
)

// maxTextMiB bounds a host file, and the output of a command.
const maxTextMiB = 16

// A line is one that says something, less its comment.
type line struct {
	file   string
	number int
	text   string
}

func (l line) fault(cause string, args ...any) string {
	return format.Errorf(l.file, l.number, cause, args...).Error()
}

var (
	quoteOrComment = regexp.MustCompile(`"[^"]*"|(?:^|\s)#.*`)
	hostnameField  = regexp.MustCompile(`(?:^|[\s,;])HOSTNAME\s*=\s*(?:"([^"]*)"|([^\s",;]*))`)
)

func readLines(file string, r io.Reader) (lines []line, err error) {
	text, err := format.ReadText(file, r, maxTextMiB)
	if err != nil {
		return nil, err
	}
	for i, raw := range strings.Split(text, "\n") {
		bare := quoteOrComment.ReplaceAllStringFunc(raw, func(part string) string {
			if part[0] == '"' {
				return part
			}
			return ""
		})
		// A spreadsheet saves an empty row as its separators.
		if bare = strings.Trim(bare, " \t\r\u00a0,;"); bare != "" {
			lines = append(lines, line{file, i + 1, bare})
		}
	}
	return lines, nil
}

// hostname returns the HOSTNAME that the line gives, if it gives one.
func (l line) hostname() (name string, given bool) {
	m := hostnameField.FindStringSubmatch(l.text)
	if m == nil {
		return "", false
	}
	return cmp.Or(m[1], m[2]), true
}

// addHosts reads lines of attributes. One with a HOSTNAME starts a host, and any before
// the first such are about the host first.
func (a *Answer) addHosts(lines []line, first string) {
	for len(lines) > 0 {
		end := 1
		for ; end < len(lines); end++ {
			if _, given := lines[end].hostname(); given {
				break
			}
		}
		if name, given := lines[0].hostname(); given || first != "" {
			a.addHost(cmp.Or(name, first), lines[:end])
		} else {
			a.Warnings = append(a.Warnings, lines[0].fault(`no host is named; start the line with HOSTNAME="name", or give a command's source the key host`))
		}
		lines = lines[end:]
	}
}

// addHost reads the lines of one host. With a mistake in them it is listed by name alone.
func (a *Answer) addHost(name string, lines []line) {
	texts := make([]string, len(lines))
	for i, l := range lines {
		if err := format.CheckText(l.file, l.number, l.text); err != nil {
			a.addUndescribed(name, err.Error())
			return
		}
		texts[i] = l.text
	}
	h, err := host.ParseAttributes(strings.Join(texts, "\n"))
	if err != nil {
		a.addUndescribed(name, blame(lines, err))
		return
	}
	h.Name = name
	if doubt := h.Doubt(); doubt != "" {
		a.Warnings = append(a.Warnings, lines[0].fault("of the host %s, %s", name, doubt))
	}
	a.Entries = append(a.Entries, Entry{Host: h})
}

func (a *Answer) addUndescribed(name, why string) {
	a.Entries = append(a.Entries, Entry{Host: host.Host{Name: name}, Trouble: why})
	a.Warnings = append(a.Warnings, why)
}

// blame finds the line of a mistake. A line may fail alone for the lack of a queue's name
// that another gives, so one that fails for another reason goes first.
func blame(lines []line, whole error) string {
	for _, l := range lines {
		if _, err := host.ParseAttributes(l.text); err != nil && (!strings.Contains(err.Error(), "has no name") || err.Error() == whole.Error()) {
			return l.fault("%v", err)
		}
	}
	return lines[0].fault("in the host that starts here: %v", whole)
}
