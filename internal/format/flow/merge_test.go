package flow

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// merging merges two texts, as a.yaml and as bName, in a directory with a few files.
func merging(t *testing.T, a, bName, b, prefer string) (Merged, error) {
	t.Helper()
	root := t.TempDir()
	for _, name := range []string{"w/in/1.txt", "w/in/2.txt", "w/ref", "w/sub/fit", "w/sub/ref", "v[1]/fit", "v[1]/lib/x", "v[1]/d/1.txt", "v[1]/t.csv"} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("id,f\n1,d/1.txt\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Join(root, "w")
	part := func(name, text string, preferred bool) Part {
		return Part{name, filepath.Join(dir, name), strings.NewReader(strings.TrimPrefix(text, "\n")), preferred}
	}
	return Merge(part("a.yaml", a, prefer == "a"), part(bName, b, prefer == "b"), dir)
}

func TestMerge(t *testing.T) {
	for _, tt := range []struct{ name, a, bName, b, prefer, want string }{
		{
			name: "comments, and one step spelt in two ways",
			a: `
# Ours.

inputs:
  n: [0.10, no] # as typed
steps:
  # Cleans.
  clean: {in: n, out: {o: "c/${n}"}, run: "echo ${n} > ${o}"}
`, b: `
# Theirs.

x-big: &big {cores: 2}
Steps:
  clean:
    # Cleans.
    in: {n: n}
    out: {o: "./c/${n}"} # tidy
    run: |
      echo ${n} > ${o}
  count:
    <<: *big # heavy
    in: clean.o
    run: >
      wc
      ${o}
inputs:
  n: ["0.10", "no"]
`, want: `
# Ours.
# Theirs.

inputs:
  n: [0.10, no] # as typed
x-big: {cores: 2}
steps:
  # Cleans.
  # tidy
  clean: {in: n, out: {o: "c/${n}"}, run: "echo ${n} > ${o}"}
  count:
    in: clean.o
    run: |
      wc ${o}
    cores: 2
# heavy
`,
		},
		{
			name: "the same under two names",
			a: `
inputs: {text: {files: in/*}, seed: 1}
steps:
  cut: {in: {t: text}, out: {part: "p/${text}/*"}, run: "split ${t}"}
`, b: `
inputs: {book: {files: [in/1.txt, in/2.txt]}, cores: 1}
steps:
  join:
    in: [book, {gather: chop.part, along: chop.part}]
    out: {o: "${book}"}
    after: chop
    run: cat ${part}
  each: {in: chop, out: {o: "e/${book}-${chop.part}"}, run: "cat ${chop}"}
  chop: {in: {t: book}, out: {part: "p/${book}/*"}, run: "split ${t}"}
`, want: `
inputs:
  text: {files: in/*}
  seed: 1
  cores: 1
steps:
  cut: {in: {t: text}, out: {part: "p/${text}/*"}, run: "split ${t}"}
  join:
    in: {book: text, part: {gather: cut.part, along: cut.part}}
    out: {o: "${book}"}
    after: cut
    run: cat ${part}
  each: {in: {chop: cut}, out: {o: "e/${text}-${cut.part}"}, run: "cat ${chop}"}
`,
		},
		{
			name: "two lists of one side stay two",
			a:    "inputs: {x: [1, 2]}\nsteps: {s: {run: a}}",
			b:    "inputs: {y: [1, 2], z: [1, 2]}\nsteps: {t: {in: [y, z], over: 'cross(y, z)', run: b}}",
			want: "inputs:\n  x: [1, 2]\n  z: [1, 2]\nsteps:\n  s: {run: a}\n  t: {in: {y: x, z: z}, over: 'cross(y, z)', run: b}\n",
		},
		{
			name: "equal defaults stay",
			a:    "defaults: {cores: 2}\nsteps: {s: {run: a}}",
			b:    "steps: {t: {run: b}}\ndefaults:\n  cores: 2",
			want: "defaults: {cores: 2}\nsteps:\n  s: {run: a}\n  t: {run: b}\n",
		},
		{
			name: "other defaults go to their own steps",
			a:    "defaults: {cores: 2, uses: ref, environment: {A: 1, B: 1}}\nsteps: {s: {run: a, uses: in, environment: {B: 2}}}",
			b:    "steps: {t: {run: b}}",
			want: "steps:\n  s:\n    cores: 2\n    run: a\n    uses: [in, ref]\n    environment:\n      A: \"1\"\n      B: \"2\"\n  t: {run: b}\n",
		},
		{
			name: "a step waits for what either says",
			a:    "steps: {s: {run: a, after: u}, u: {run: u}}",
			b:    "steps: {s: {run: a, after: v}, v: {run: v}}",
			want: "steps:\n  s: {run: a, after: [u, v]}\n  u: {run: u}\n  v: {run: v}\n",
		},
		{
			name: "paths of another directory", a: "steps: {s: {run: a}}", bName: "../v[1]/b.yaml",
			b: `
inputs:
  d: {files: d/*.txt}
  t: {csv: t.csv, files: f}
  r: {file: ../w/ref}
steps:
  u:
    stdin_file: t.csv
    out: {o: u.txt}
    run: ./fit
`, want: `
inputs:
  d: {files: '../v\[1\]/d/*.txt'}
  t: {csv: '../v[1]/t.csv', files: f}
  r: {file: ../w/ref}
steps:
  s: {run: a}
  u:
    stdin_file: ../v[1]/t.csv
    out: {o: u.txt}
    run: ./fit
    uses: ['../v[1]/fit']
`,
		},
		{
			name: "a preference", prefer: "b",
			a:    "inputs: {n: 1}\nsteps:\n  # Slow.\n  s: {run: slow}\n  t: {run: x, out: {o: one}, after: s}",
			b:    "inputs: {n: 2}\nsteps:\n  s: {run: fast, after: u}\n  u: {run: x, out: {o: two}}",
			want: "inputs:\n  n: 2\nsteps:\n  s: {run: fast, after: t}\n  t: {run: x, out: {o: two}}\n",
		},
		{
			name: "a step in place of an input", prefer: "a",
			a:    "steps: {data: {run: a, out: {o: made}}}",
			b:    "inputs: {data: {file: ref}}\nsteps: {t: {in: data, run: b}}",
			want: "inputs: {}\nsteps:\n  data: {run: a, out: {o: made}}\n  t: {in: data, run: b}\n",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if tt.bName == "" {
				tt.bName = "b.yaml"
			}
			got, err := merging(t, tt.a, tt.bName, tt.b, tt.prefer)
			if err != nil || len(got.Conflicts) > 0 {
				t.Fatal(err, got.Conflicts)
			}
			if diff := cmp.Diff(strings.TrimPrefix(tt.want, "\n"), got.Text); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			again, err := merging(t, got.Text, "b.yaml", got.Text, "")
			if err != nil || again.Text != got.Text {
				t.Errorf("merged with itself, the result is %+v, %v", again, err)
			}
		})
	}
}

func TestMergeReportsEachConflict(t *testing.T) {
	const a = `
inputs:
  n: [1, 2]
  m: [3, 4]
  kind: 1
steps:
  fed: {in: {x: n}, run: fed}
  other:
    cores: 1
    run: other
  once: {run: same, out: {o: once.txt}}
  first: {run: first}
  second: {run: second, after: first}
  w1: {run: w1, out: {o: one.txt}}
  w2: {run: w2, out: {o: dir, p: ref}}
`
	const b = `
inputs:
  m: [3, 5]
  r: {file: ref}
steps:
  kind: {run: kind}
  fed: {in: {x: m}, run: fed}
  other: {cores: 2, run: else}
  twice: {run: same, out: {o: twice.txt}}
  second: {run: second}
  between: {run: between, after: second}
  first: {run: first, after: between}
  v1: {run: v1, out: {o: one.txt}}
  v2: {run: v2, out: {o: dir/f}}
`
	files := []string{
		"file b.yaml:3, a.yaml:14: step w2, out.p: it would write ref, which is among the input r",
		"file a.yaml:13, b.yaml:12: step v1, out.o: step w1 writes one.txt too",
		"file a.yaml:14, b.yaml:13: step v2, out.o: it would write inside dir, which belongs to step w2",
	}
	for prefer, want := range map[string][]string{
		"a": files,
		"": append([]string{
			"definition a.yaml:3, b.yaml:2: input m is defined differently",
			"definition a.yaml:4, b.yaml:5: kind is an input in one and a step in the other",
			"port a.yaml:6, b.yaml:6: step fed takes x from n in one and from m in the other",
			"definition a.yaml:9, b.yaml:7: step other is defined differently, in run, cores",
			"invocation a.yaml:10, b.yaml:8: the steps once and twice run one command on the same inputs, and differ in out",
			"cycle a.yaml:12, b.yaml:10, b.yaml:11: together the steps make a cycle, first -> second -> between -> first",
		}, files...),
	} {
		m, err := merging(t, a, "b.yaml", b, prefer)
		if err != nil || m.Text != "" {
			t.Fatal(err, m.Text)
		}
		var got []string
		for _, c := range m.Conflicts {
			cause, _, _ := strings.Cut(c.String(), ";")
			got = append(got, string(c.Kind)+" "+cause)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with the preference %q (-want +got):\n%s", prefer, diff)
		}
	}
}

func TestMergeFindsStepsThatNoLongerFit(t *testing.T) {
	for _, tt := range []struct{ a, b, want string }{
		{
			"steps:\n  s: {run: a, out: {x: x}}", "steps:\n  s: {run: a, out: {y: y}}\n  t: {in: s.y, run: b}",
			`b.yaml:3, a.yaml:2: once merged, step t, in.y: there is no output "s.y"`,
		},
		{
			"inputs: {depth: 1}\nsteps: {s: {run: a}}", "steps:\n  t:\n    run: echo $depth",
			"b.yaml:3: once merged, step t, run: ${depth} stands for nothing",
		},
	} {
		m, err := merging(t, tt.a, "b.yaml", tt.b, "a")
		if err != nil || len(m.Conflicts) != 1 || !strings.HasPrefix(m.Conflicts[0].String(), tt.want) {
			t.Errorf("got %v, %v; want %s", m.Conflicts, err, tt.want)
		}
	}
}

func TestMergeSaysWhyAStepCannotMove(t *testing.T) {
	for _, tt := range []struct{ name, text, want string }{
		{"sub/b.yaml", "steps:\n  t: {run: ./fit}", "its job would find fit as sub/fit"},
		{"../v[1]/b.yaml", "steps:\n  t: {run: b, uses: lib/x}", "its job would find lib/x as x"},
		{"sub/b.yaml", "steps:\n  t: {run: b, workdir: .}", "it runs in place"},
		{"sub/b.yaml", "inputs: {r: {file: ref}}\nsteps: {t: {in: r, run: cat ref}}", "its command names the input ref"},
	} {
		_, err := merging(t, "steps: {s: {run: a}}", tt.name, tt.text, "")
		if want := tt.name + ":2: step t cannot move to another directory, as " + tt.want; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}
