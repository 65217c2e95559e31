package info

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

// entries reads "name:speed:queue,queue" for each host. The speed ? is a host that could not
// be described at all, and a speed that ends in ? one that was described in part.
func entries(text string) (list []Entry) {
	for word := range strings.FieldsSeq(text) {
		parts := append(strings.Split(word, ":"), "", "")
		e := Entry{Host: host.Host{Name: parts[0]}}
		speed, troubled := strings.CutSuffix(parts[1], "?")
		if troubled {
			e.Trouble = "trouble"
		}
		if speed != "" {
			e.Attributes = host.Attributes{host.CPUMHz: host.ParseValue(speed)}
		}
		for name := range strings.FieldsFuncSeq(parts[2], func(r rune) bool { return r == ',' }) {
			e.Queues = append(e.Queues, host.Queue{Name: name})
		}
		list = append(list, e)
	}
	return list
}

// show writes a view in the form of entries, with ! after each host that is stale.
func show(v View) string {
	var words []string
	for _, l := range v.Hosts {
		var queues []string
		for _, q := range l.Queues {
			queues = append(queues, q.Name)
		}
		word := strings.TrimSuffix(fmt.Sprintf("%s:%g:%s", l.Name, l.Attributes[host.CPUMHz].Number, strings.Join(queues, ",")), ":")
		if l.Trouble != "" {
			word += "!"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestViews(t *testing.T) {
	const expireAfter = 2 * time.Minute
	// A minute passes between two steps.
	type step struct{ verb, said, want string }
	for name, steps := range map[string][]step{
		"only a discovery brings hosts": {
			{"discover", "b:1", "b:1"},
			{"monitor", "a:1 b:2", "b:2"},
			{"discover", "a:1 b:3", "b:3 a:1"},
		},
		"a host ages out": {
			{"discover", "a:1 b:1", "a:1 b:1"},
			{"monitor", "a:1", "a:1 b:1!"},
			{"discover", "a:1", "a:1 b:1!"},
			{"monitor", "a:1", "a:1"},
		},
		"one that returns starts afresh": {
			{"discover", "a:1 b:1", "a:1 b:1"},
			{"monitor", "b:1", "a:1! b:1"},
			{"monitor", "a:2 b:1", "a:2 b:1"},
			{"monitor", "b:1", "a:2! b:1"},
			{"monitor", "b:1", "a:2! b:1"},
		},
		"nothing goes while the source is down or empty": {
			{"discover", "a:1", "a:1"},
			{"fail", "", "a:1"},
			{"discover", "", "a:1"},
			{"monitor", "", "a:1"},
			{"monitor", "b:1", "a:1!"},
		},
		"a queue ages out": {
			{"discover", "a:1:x,y", "a:1:x,y"},
			{"monitor", "a:2:y", "a:2:y,x!"},
			{"monitor", "a:3:y", "a:3:y,x!"},
			{"monitor", "a:4:y", "a:4:y"},
		},
		"a part replaces the whole only in time, and nothing never does": {
			{"discover", "a:1 b:1 c:?", "a:1 b:1 c:0!"},
			{"monitor", "a:2? b:? c:2?", "a:1! b:1! c:2!"},
			{"monitor", "a:3? b:? c:3", "a:1! b:1! c:3"},
			{"monitor", "a:4? b:? c:3", "a:4! b:1! c:3"},
			{"monitor", "a:5? b:5 c:3", "a:5! b:5 c:3"},
		},
		"unsafe and repeated names are left out": {
			{"discover", strings.Repeat("h", 65) + ` -oProxyCommand=x:1 ../up:1 a;b:1 a:1:x,-p,x,y"z a:2`, "a:1:x"},
		},
	} {
		var v View
		now := time.Unix(2e9, 0)
		for i, s := range steps {
			if now = now.Add(time.Minute); s.verb == "fail" {
				v = v.failed(errors.New("down"))
			} else {
				v = v.answered(now, Answer{Entries: entries(s.said)}, s.verb == "discover", expireAfter)
			}
			if got := show(v); got != s.want || (v.Trouble != "") != (s.said == "") {
				t.Errorf("%s, step %d: got %q with trouble %q, want %q", name, i+1, got, v.Trouble, s.want)
			}
		}
	}
}
