package host

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes limits one host's line, which takes about 400 bytes a queue.
const maxLineBytes = 1 << 20

// separators may stand between the attributes of a line.
const separators = " \t\r\n\u00a0,;"

var (
	decimalPattern = regexp.MustCompile(`^[+-]?(?:\d+(?:\.\d*)?|\.\d+)$`)
	// The name, and the queue's index if there is one.
	assignmentPattern = regexp.MustCompile(`^([A-Za-z]\w*)(?:\[(\d{1,6})\])?\s*=`)
	// A value in quotes, or a word with separators only inside it.
	valuePattern = regexp.MustCompile(`^(?:"[^"]*"|[^\s\x{a0}"'“”=,;]+(?:[,;][^\s\x{a0}"'“”=,;]+)*)`)
)

// ParseValue reads a plain decimal number as a number and anything else as
// text. Double quotes around it make it text, and are removed.
func ParseValue(text string) Value {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return Text(text[1 : len(text)-1])
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && decimalPattern.MatchString(text) {
		return Number(n)
	}
	return Text(text)
}

// ParseAttributes reads one line of GridWay's attributes, such as
//
//	HOSTNAME="ce1" CPU_MHZ=2500 QUEUE_NAME[0]="short" QUEUE_MAXTIME[0]=60
//
// HOSTNAME and QUEUE_NAME go to the Name fields. A later value replaces an
// earlier one, and NAME= with no value removes it.
func ParseAttributes(text string) (Host, error) {
	d, err := Draft{}.Merge(text)
	if err != nil {
		return Host{}, err
	}
	for _, index := range slices.Sorted(maps.Keys(d.queues)) {
		if d.queues[index].Name == "" {
			return Host{}, fmt.Errorf(`queue %d has no name; add %s[%d]="name"`, index, QueueName, index)
		}
	}
	return d.Host(), nil
}

// A Draft is a host as the lines of attributes so far have described it. The zero
// value has had none.
type Draft struct {
	host   Host
	queues map[int]*Queue
}

// Merge returns d with one more line, in the form of [ParseAttributes]. With an error
// it returns d as it was.
func (d Draft) Merge(text string) (Draft, error) {
	next := d.clone()
	for text = strings.TrimLeft(text, separators); !isBlankOrComment(text); text = strings.TrimLeft(text, separators) {
		head := assignmentPattern.FindStringSubmatch(text)
		if head == nil {
			return d, fmt.Errorf(`expected NAME=value at %s; put a value with blanks in double quotes`, excerpt(text))
		}
		value, rest, err := cutValue(text[len(head[0]):])
		if err != nil {
			return d, fmt.Errorf("%s: %w", head[1], err)
		}
		text = rest
		if index, err := strconv.Atoi(head[2]); err != nil {
			next.host.set(head[1], value)
		} else {
			if next.queues[index] == nil {
				next.queues[index] = &Queue{Attributes: Attributes{}}
			}
			next.queues[index].set(head[1], value)
		}
	}
	return next, nil
}

func (d Draft) clone() Draft {
	c := Draft{host: Host{Name: d.host.Name, Attributes: Attributes{}}, queues: map[int]*Queue{}}
	maps.Copy(c.host.Attributes, d.host.Attributes)
	for index, q := range d.queues {
		c.queues[index] = &Queue{Name: q.Name, Attributes: maps.Clone(q.Attributes)}
	}
	return c
}

// Host returns a copy of the host, with those of its queues that have a name.
func (d Draft) Host() Host {
	d = d.clone()
	for _, index := range slices.Sorted(maps.Keys(d.queues)) {
		if q := d.queues[index]; q.Name != "" {
			d.host.Queues = append(d.host.Queues, *q)
		}
	}
	return d.host
}

func isBlankOrComment(text string) bool { return text == "" || text[0] == '#' }

// cutValue splits what follows an equals sign into the value, as it was typed,
// and the rest of the line.
func cutValue(text string) (value, rest string, err error) {
	start := strings.TrimLeft(text, separators)
	if start == "" || start != text && assignmentPattern.MatchString(start) {
		return "", start, nil
	}
	value = valuePattern.FindString(start)
	rest = start[len(value):]
	if value == "" || rest != "" && strings.TrimLeft(rest, separators) == rest {
		return "", "", fmt.Errorf("cannot read the value %s; write a number, or text between two double quotes", excerpt(start))
	}
	if strings.Count(value, ",") == 1 && decimalPattern.MatchString(strings.Replace(value, ",", ".", 1)) {
		return "", "", fmt.Errorf("%s is ambiguous; write a number with no comma, or put text in double quotes", excerpt(value))
	}
	return value, rest, nil
}

func (h *Host) set(name, value string) {
	if name == Hostname {
		h.Name = strings.Trim(value, `"`)
	} else {
		h.Attributes.set(name, value)
	}
}

func (q *Queue) set(name, value string) {
	if name == QueueName {
		q.Name = strings.Trim(value, `"`)
	} else {
		q.Attributes.set(name, value)
	}
}

func (a Attributes) set(name, value string) {
	if value == "" {
		delete(a, name)
	} else {
		a[name] = ParseValue(value)
	}
}

// ReadHosts reads a host from each line of r that is not blank or a # comment.
// A host that names no queue has one called "default". Errors begin with name
// and the line.
func ReadHosts(name string, r io.Reader) ([]Host, error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	var hosts []Host
	seen := map[string]int{}
	line := 1
	for ; lines.Scan(); line++ {
		text := strings.TrimLeft(lines.Text(), separators)
		if strings.Contains(strings.TrimSpace(text), "\r") {
			return nil, fmt.Errorf("%s:%d: lines end with a carriage return alone; save the file with Unix or Windows line ends", name, line)
		}
		if isBlankOrComment(text) {
			continue
		}
		h, err := parseHost(text)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
		if first, ok := seen[h.Name]; ok {
			return nil, fmt.Errorf("%s:%d: the host %q is also on line %d; give each host one line", name, line, h.Name, first)
		}
		seen[h.Name] = line
		hosts = append(hosts, h)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s:%d: the line is longer than the limit of 1 MiB; give each host one line", name, line)
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", name, err)
	case len(hosts) == 0:
		return nil, fmt.Errorf(`%s: no hosts; write one a line, like HOSTNAME="ce1" CPU_MHZ=2500`, name)
	}
	return hosts, nil
}

func parseHost(line string) (Host, error) {
	h, err := ParseAttributes(line)
	if err != nil {
		return Host{}, err
	}
	if h.Name == "" {
		return Host{}, errors.New(`no HOSTNAME; put HOSTNAME="name" and all of that host's attributes on one line`)
	}
	if len(h.Queues) == 0 {
		h.Queues = []Queue{{Name: "default", Attributes: Attributes{}}}
	}
	return h, nil
}

// excerpt quotes the start of a user's text for a message.
func excerpt(text string) string {
	const most = 40
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "..."
	}
	if strconv.CanBackquote(text) && strings.Contains(text, `"`) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
