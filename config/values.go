package config

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gridwright/gridwright/internal/job"
)

// The parsers of single values.

var (
	namePattern       = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	attributePattern  = regexp.MustCompile(`^([A-Za-z]\w*)(?:\[([^\s\[\]]+)\])?\s*=\s*(\S.*?)\s*$`)
	loginPattern      = regexp.MustCompile(`^\w[\w.@-]*$`)
	daysPattern       = regexp.MustCompile(`^([\d.]+)d(.*)$`)
	assignmentPattern = regexp.MustCompile(`^[A-Za-z_]\w*=`)
)

func anyText(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("the value has a NUL character; remove it")
	}
	return text, nil
}

func oneLine(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the value is empty; remove it")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return "", fmt.Errorf("%q has a line break or a control character; write it on one line", text)
	}
	return text, nil
}

func word(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ',' }) {
		return "", fmt.Errorf("%q is more than one word; make each an item of its own, like [a, b]", text)
	}
	return oneLine(text)
}

func nameOf(what string) parser[string] {
	return func(text string) (string, error) {
		if !namePattern.MatchString(text) {
			return "", fmt.Errorf("%q cannot name a %s; use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit", text, what)
		}
		return text, nil
	}
}

func oneOf[T ~string](what string, known ...T) parser[T] {
	return func(text string) (T, error) {
		var names []string
		for _, value := range known {
			if strings.EqualFold(text, string(value)) {
				return value, nil
			}
			names = append(names, string(value))
		}
		return "", fmt.Errorf("%q is not a %s; %s", text, what, choices(text, names))
	}
}

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is not allowed; write true or false", text)
}

// destination refuses what ssh would take for an option.
func destination(text string) (string, error) {
	if strings.HasPrefix(text, "-") || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", fmt.Errorf("%q is not a destination; write user@host, and put options in ssh_options", text)
	}
	return oneLine(text)
}

// endpointPattern leaves the scheme and the path to the driver.
var endpointPattern = regexp.MustCompile(`^([a-zA-Z]+://)?(?P<host>(\w|\$\{HOST\})([\w.-]|\$\{HOST\})*|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w./-]*)?$`)

func endpoint(text string) (string, error) {
	if !endpointPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not the address of a computing element; write it like ce.example.org:443, with any path after it", text)
	}
	return text, nil
}

func gridFTP(text string) (string, error) {
	if u, err := job.ParseURL(strings.ReplaceAll(text, hostVariable, "host")); err != nil || u.Scheme != job.GridFTP {
		return "", fmt.Errorf("%q is not the URL of a GridFTP directory; write it like gsiftp://se.example.org:2811/~/jobs", job.Redact(text))
	}
	return text, nil
}

func absolutePath(text string) (string, error) {
	if !path.IsAbs(text) {
		return "", fmt.Errorf("%q is not an absolute path; start it with /", text)
	}
	return anyText(path.Clean(text))
}

func workdir(text string) (string, error) {
	if !path.IsAbs(text) && !strings.HasPrefix(text, "~/") {
		return "", fmt.Errorf("%q is not an absolute path; start it with / or ~/", text)
	}
	return anyText(text)
}

// localPath is a path on the daemon's machine.
func localPath(text string) (string, error) {
	if _, err := workdir(text); err != nil {
		return "", err
	}
	rest, inHome := strings.CutPrefix(text, "~/")
	if !inHome {
		return path.Clean(text), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("~ has no meaning, since %w; write the whole path", err)
	}
	return path.Join(home, rest), nil
}

// program is a local path, or a name to be found in PATH.
func program(text string) (string, error) {
	switch {
	case strings.Contains(text, "/"):
		return localPath(text)
	case strings.ContainsFunc(text, unicode.IsSpace):
		return "", fmt.Errorf("%q is more than a program's name; give its arguments apart from it", text)
	}
	return oneLine(text)
}

func pattern(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil || strings.ContainsAny(text, " ,{|") {
		return "", fmt.Errorf("%q is not a pattern; write one, with *, ? and [a-z], like '*.example.org'", text)
	}
	return oneLine(text)
}

// isPattern reports whether text has a character that is special in a shell pattern.
func isPattern(text string) bool { return strings.ContainsAny(text, "*?[") }

func assignment(text string) (string, error) {
	if !assignmentPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not NAME=value; write it so, and in quotes if the value has a comma", text)
	}
	return anyText(text)
}

func attribute(text string) (Attribute, error) {
	m := attributePattern.FindStringSubmatch(text)
	switch {
	case m == nil:
		return Attribute{}, fmt.Errorf(`%q is not NAME=value or "NAME[queue]=value"; write it so, and in quotes if the value has a comma`, text)
	case m[1] == "HOSTNAME" || m[1] == "QUEUE_NAME":
		return Attribute{}, fmt.Errorf("%s is always the name of the site or queue; remove it", m[1])
	}
	return Attribute{Name: m[1], Queue: m[2], Value: m[3]}, nil
}

// userName allows for the names that a directory service gives, such as DOMAIN\alice.
func userName(text string) (string, error) {
	if text != Everybody && (isPattern(text) || strings.ContainsAny(text, ",:/")) {
		return "", fmt.Errorf(`%q cannot name a user; write one login, or "*" for everybody`, text)
	}
	return oneLine(strings.TrimSpace(text))
}

func groupName(text string) (string, error) {
	if isPattern(text) || strings.ContainsAny(text, ",:/") {
		return "", fmt.Errorf("%q cannot name a group; write the name of one Unix group", text)
	}
	return oneLine(strings.TrimSpace(text))
}

// remoteLogin is a name that is safe in a destination, a path and an option.
func remoteLogin(text string) (string, error) {
	if len(text) > 64 || !loginPattern.MatchString(text) {
		return "", fmt.Errorf("%q cannot be a login; use up to 64 letters, digits and the signs _ . @ -, starting with a letter, digit or _", text)
	}
	return text, nil
}

func decimalUpTo(most int) parser[float64] {
	return func(text string) (float64, error) {
		// NaN fails both comparisons.
		if x, err := strconv.ParseFloat(text, 64); err == nil && x >= 0 && x <= float64(most) {
			return x, nil
		}
		return 0, fmt.Errorf("%q is not allowed; write a number from 0 to %d, like 1 or 0.5", text, most)
	}
}

// share has a floor, since use is divided by it.
func share(text string) (float64, error) {
	x, err := decimalUpTo(1_000_000)(text)
	if err != nil || x < 1e-6 {
		return 0, fmt.Errorf("%q is not allowed; write a number from 0.000001 to 1000000, like 5 or 0.5", text)
	}
	return x, nil
}

func atLeast(least int) parser[int] { return between(least, 1_000_000) }

func between(least, most int) parser[int] {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not allowed; write a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}
}

func duration(text string) (time.Duration, error) {
	d, err := span(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a span of time above zero; write it like 90s, 10m or 48h", text)
	}
	return d, nil
}

// durationOr also takes 0, which has the given meaning.
func durationOr(zero string) parser[time.Duration] {
	return func(text string) (time.Duration, error) {
		d, err := span(text)
		if err != nil || d < 0 {
			return 0, fmt.Errorf("%q is not a span of time; write it like 90s, 10m or 48h, or 0 for %s", text, zero)
		}
		return d, nil
	}
}

// retention refuses a bare number: 30 seconds where days were meant cannot be undone.
func retention(text string) (time.Duration, error) {
	d, err := span(text)
	if err != nil || d != 0 && (d < time.Second || isNumber(text)) {
		return 0, fmt.Errorf("%q is not a span of time with its unit; write it like 30d or 12h, or 0 to keep jobs for ever", text)
	}
	return d.Round(time.Second), nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err == nil
}

// span takes all that a template does, and keeps the fractions of a second.
func span(text string) (time.Duration, error) {
	spelled := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if strings.Trim(spelled, "0123456789.") == "" {
		spelled += "s"
	}
	// Go has no unit for days.
	if m := daysPattern.FindStringSubmatch(spelled); m != nil {
		spelled = strings.Repeat(m[1]+"h", 24) + m[2]
	}
	if d, err := time.ParseDuration(spelled); err == nil {
		return d, nil
	}
	whole, err := job.ParseDuration(text)
	return whole.Duration(), err
}

func logLevel(text string) (slog.Level, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(text)); err != nil {
		return 0, fmt.Errorf("%q is not a level; choose from debug, info, warn, error", text)
	}
	return level, nil
}
