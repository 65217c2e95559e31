package host

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var sample = Attributes{
	Arch:          Text("x86_64"),
	CPUMHz:        Number(2500),
	CPUSMP:        Number(4),
	Load:          Number(2),
	QueueFeatures: Text("avx512,ib, a.b"),
	"PRICE":       Number(0.5),
	"X":           Number(2),
	"SITE":        Text("home"),
	"WANTED":      Text("home"),
	"EMPTY":       Text(""),
	"ODD":         Text("a\n[1]*é"),
	"HUGE":        Number(math.MaxFloat64),
	"count":       Number(3),
	"in":          Number(1),
}

func TestRequirements(t *testing.T) {
	for src, want := range map[string]bool{
		" \t\r\n":                           true,
		`CPU_MHZ <= 2500 & CPU_MHZ >= 2500`: true,
		`CPU_MHZ-1 = 2499`:                  true,
		`PRICE < .75`:                       true,
		`$CPU_MHZ > 1 & ${CPU_SMP} = 4`:     true,
		`count = 3 & in in [1]`:             true,

		`X = 2 | X = 3 & X = 4`:    false,
		`X = 2 || X = 3 && X = 4`:  true,
		`X = 3 && X = 4 || X = 2`:  true,
		`X = 3 & X = 4 || X = 2`:   true,
		`X = 2 | (X = 3 && X = 4)`: true,

		`ARCH == 'x86*'`:          true,
		`"x86*" = ARCH`:           true,
		`ARCH = "x86.64"`:         false,
		`ARCH = "x86.6*"`:         false,
		`EMPTY = ""`:              true,
		`MISSING = ""`:            false,
		`MISSING != "*"`:          false,
		`X != "2"`:                false,
		`ODD = "a?\[1\]\*?"`:      true,
		`SITE = "h[[:alpha:]]me"`: true,

		`SITE = WANTED`:   true,
		`SITE = ARCH`:     false,
		`SITE != ARCH`:    true,
		`SITE != X`:       true,
		`X = LOAD`:        true,
		`MISSING = GONE`:  false,
		`SITE != MISSING`: false,

		`ARCH in ["arm*", "x86_64"]`: true,
		`ARCH in ("arm*")`:           false,
		`!MISSING in ["*"]`:          true,
		`CPU_SMP / 2 in [1, 1 + 1]`:  true,
		`X in [1, 3]`:                false,

		`has(QUEUE_FEATURES, "ib")`:                true,
		`has(QUEUE_FEATURES, "avx512")`:            true,
		`has(QUEUE_FEATURES, "a.b")`:               true,
		`has(QUEUE_FEATURES, "avx")`:               false,
		`has(QUEUE_FEATURES, "i.")`:                false,
		`matches(QUEUE_FEATURES, "(?i)AVX[0-9]+")`: true,
		`matches(QUEUE_FEATURES, "^vx")`:           false,
		`matches(X, "")`:                           false,
		`has(X, "2")`:                              false,
		`defined(EMPTY) & defined(X)`:              true,
		`defined(MISSING)`:                         false,
	} {
		if got, err := evaluate("requirements", src, sample); got != want {
			t.Errorf("%s = %v (error %v), want %v", src, got, err, want)
		}
	}
}

func TestRank(t *testing.T) {
	for src, want := range map[string]float64{
		``:  0,
		`;`: 0,

		`100 / -X * 5`: -10,
		`100 / -2 * 5`: -250,
		`CPU_MHZ -1`:   2499,

		`7 / 2`:           3,
		`7 / 2.0`:         3.5,
		`1.0 * 7 / 2`:     3.5,
		`LOAD / CPU_SMP`:  0.5,
		`abs(-LOAD) / 4`:  0.5,
		`PRICE / 2`:       0.25,
		`X / CPU_SMP`:     0,
		`5 + 1 / 0`:       5,
		`5 + 1.5 / GONE`:  5,
		`-GONE`:           0,
		`65536 * 65536`:   1 << 32,
		`HUGE * 2`:        math.MaxFloat64,
		`-HUGE * 2`:       -math.MaxFloat64,
		`HUGE*2 - HUGE*2`: 0,

		`min(CPU_MHZ, 10, X)`:         2,
		`max(ARCH, -1)`:               0,
		`floor(-PRICE) + ceil(PRICE)`: 0,
		`round(2.5)`:                  3,
		`if(SITE = "home", 100, X)`:   100,
		`if(!defined(X), 100, X) * 2`: 4,
	} {
		r, err := CompileRank(src)
		if err != nil {
			t.Errorf("%s: %v", src, err)
		} else if got := r.Value(sample); math.Float64bits(got) != math.Float64bits(want) {
			t.Errorf("%s = %v, want %v", src, got, want)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct {
		kind, src string
		column    int
		cause     string
	}{
		{"requirements", `CPU_MHZ >`, 10, "ends too soon"},
		{"requirements", `GPUS`, 1, "write a comparison"},
		{"requirements", `X > 1 & GPUS`, 9, "write a comparison"},
		{"requirements", `!"a"`, 2, "write a comparison"},
		{"requirements", `X > 1 & (X < 2`, 9, "never closed"},
		{"requirements", `X > 1)`, 6, `unexpected ")"`},
		{"requirements", `(X > 1]`, 7, "expected an operator or )"},
		{"requirements", `1 < X < 3`, 7, `unexpected "<"`},
		{"requirements", `X > 1 AND X < 3`, 7, "write & instead"},
		{"requirements", `not(X > 1)`, 1, "write !(...) instead"},
		{"requirements", `X > 1; X < 3`, 8, `";" ends the expression`},
		{"requirements", `X = 1 | X = 2 && X = 3`, 15, "ambiguous; add brackets"},
		{"requirements", `SITE = "é" & ARCH = "x`, 21, "never closed"},
		{"requirements", `ARCH = “x”`, 8, "typographic quote"},
		{"requirements", `ARCH = i686`, 8, `write "i686"`},
		{"requirements", `HOSTNAME = a.org`, 13, "put text in double quotes"},
		{"requirements", `ARCH > "a"`, 8, "can only be compared with an attribute"},
		{"requirements", `ARCH = "[z-a]"`, 8, "not a valid pattern"},
		{"requirements", `matches(ARCH, "(")`, 15, "missing closing )"},
		{"requirements", `SIZE_MEM_MB > 4G`, 15, "no unit"},
		{"requirements", `QUEUE_NAME[0] = "a"`, 11, "takes no index"},
		{"requirements", `ARCH in [arm, x86]`, 10, "put it in double quotes"},
		{"requirements", `ARCH in "arm"`, 9, "expected a list"},
		{"requirements", `1 in ["a"]`, 1, "where an attribute is needed"},
		{"requirements", "ARCH = \"\xe9\"", 9, "not UTF-8"},
		{"rank", `X > 1`, 1, "if(CONDITION, 1, 0)"},
		{"rank", `mxa(1, 2) + flor(X)`, 1, "did you mean max?"},
		{"rank", `greatest(1, 2)`, 1, "the functions are abs, ceil"},
		{"rank", `MAX(1, 2)`, 1, "did you mean max?"},
		{"rank", `abs(1, 2)`, 1, "write it like abs(OFFSET)"},
		{"rank", `if(1, 2, 3)`, 4, "where a condition is needed"},
		{"rank", strings.Repeat("9", 400), 1, "too large"},
		{"rank", strings.Repeat("(", 1000), maxDepth + 1, "limit of 100 levels"},
		{"rank", strings.Repeat("-", 1000), maxDepth + 1, "limit of 100 levels"},
		{"requirements", strings.Repeat("!", 1000), maxDepth + 1, "limit of 100 levels"},
		{"rank", strings.Repeat("1+", 1<<20), maxSourceBytes + 1, "limit of 32768 bytes"},
	} {
		_, err := evaluate(c.kind, c.src, nil)
		got, ok := errors.AsType[*SyntaxError](err)
		if !ok || got.Column != c.column || !strings.Contains(got.Cause, c.cause) || len(got.Cause) > 200 {
			t.Errorf("%.40s: error %.300v, want column %d and %q", c.src, err, c.column, c.cause)
		}
	}
}

func TestExpressionsAtTheLimits(t *testing.T) {
	longest := func(part, last string) string {
		return strings.Repeat(part, (maxSourceBytes-len(last))/len(part)) + last
	}
	for _, c := range []struct {
		kind, src string
		want      any
	}{
		{"rank", longest("1+", "1"), float64(maxSourceBytes / 2)},
		{"rank", longest("1/", "1"), 1.0},
		{"rank", strings.Repeat("abs(", maxDepth) + "X" + strings.Repeat(")", maxDepth), 2.0},
		{"requirements", longest("X>1&", "X>1"), true},
		{"requirements", longest("X>3|", "X>1"), true},
		{"requirements", longest("X>3|X>1&", "X>1"), true},
		{"requirements", "X in [" + strings.Repeat("1,", 16000) + "2]", true},
		{"requirements", `SITE = "` + strings.Repeat("*", 32000) + `e"`, true},
	} {
		if got, err := evaluate(c.kind, c.src, sample); got != c.want {
			t.Errorf("%.20s... = %v (error %v), want %v", c.src, got, err, c.want)
		}
	}
}

func TestUnmet(t *testing.T) {
	for src, want := range map[string]string{
		``:                                    ``,
		`X = 2`:                               ``,
		`ARCH = "x*" & CPU_MHZ > 3000 & X=9;`: `CPU_MHZ > 3000 is false (CPU_MHZ is 2500)`,
		`X = 2 && (X > 1 && GPUS>0)`:          `GPUS>0 is false (GPUS is not set)`,
		"SITE = \"a\" |\nPRICE > X & X = 2":   `SITE = "a" | PRICE > X is false (SITE is "home", PRICE is 0.5, X is 2)`,
		`!(X = 2 & X > 1)`:                    `!(X = 2 & X > 1) is false (X is 2)`,
		`1 > 2`:                               `1 > 2 is false`,
	} {
		r, err := CompileRequirements(src)
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Unmet(sample); got != want {
			t.Errorf("Unmet of %s\n got: %s\nwant: %s", src, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	want := []string{"A", "B", "C", "divideWhole"}
	requirements, err := CompileRequirements(`C = "x" & B / 2 > max(A, divideWhole) & defined(C)`)
	if err != nil {
		t.Fatal(err)
	}
	if got := requirements.Names(); !slices.Equal(got, want) {
		t.Errorf("requirements read %v, want %v", got, want)
	}
	rank, err := CompileRank(`divideWhole / if(has(C, "x"), B, A / 2.0) + C`)
	if err != nil {
		t.Fatal(err)
	}
	if got := rank.Names(); !slices.Equal(got, want) {
		t.Errorf("rank reads %v, want %v", got, want)
	}
}

// Where no slash is involved, path.Match is an independent fnmatch.
func TestPatternsAgreeWithPathMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := []string{"a", "b", ".", "(", "+", "é", "*", "?", "[a-b]", "[!a]", `\*`}
		glob := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pattern"), "")
		text := rapid.StringOfN(rapid.RuneFrom([]rune("ab.(*\n")), 0, 3, -1).Draw(t, "text")
		want, err := path.Match(strings.ReplaceAll(glob, "[!", "[^"), text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := evaluate("requirements", `A = "`+glob+`"`, Attributes{"A": Text(text)}); got != want {
			t.Fatalf("got %v (error %v), want %v", got, err, want)
		}
	})
}

// drawSource expands a symbol of a grammar that has every form of expression.
func drawSource(t *rapid.T, symbol string, depth int) string {
	forms := map[string][]string{
		"@a": {"A", "B", "LOAD"},
		"@t": {`""`, `"a"`, `"[!b]*"`},
		"@n": {
			"@a", "0", "-7", "2.5", "@n + @n", "@n - @n", "@n * @n", "@n / @n", "- @n", "( @n )", "abs( @n )",
			"ceil( @n )", "floor( @n )", "round( @n )", "min( @n , @n )", "max( @n , @n , @n )", "if( @c , @n , @n )",
		},
		"@c": {
			"@a = @t", "@t != @a", "@a = @a", "@a != @a", "@n < @n", "@n >= @n", "@n = @n", "! @c", "( @c & @c )",
			"( @c || @c )", "@n in [ 1 , 0 + @n ]", "@a in [ @t , @t ]", "has( @a , @t )", "defined( @a )",
		},
	}[symbol]
	if forms == nil {
		return symbol
	}
	if depth > 4 {
		forms = forms[:3]
	}
	parts := strings.Fields(rapid.SampledFrom(forms).Draw(t, symbol))
	for i, part := range parts {
		parts[i] = drawSource(t, part, depth+1)
	}
	return strings.Join(parts, " ")
}

func drawAttributes(t *rapid.T) Attributes {
	odd := rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1), -math.MaxFloat64})
	value := rapid.OneOf(rapid.Map(rapid.String(), Text), rapid.Map(rapid.OneOf(rapid.Float64(), odd), Number[float64]))
	return rapid.MapOfN(rapid.SampledFrom([]string{"A", "B", Load}), value, 0, 2).Draw(t, "attributes")
}

func TestEvaluationNeverFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := drawAttributes(t)
		requirements, err := CompileRequirements(drawSource(t, "@c", 0))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range requirements.clauses {
			if _, ok := c.run(a).(bool); !ok {
				t.Fatalf("%s gave %v", c.typed, c.run(a))
			}
		}
		src := drawSource(t, "@n", 0)
		rank, err := CompileRank(src)
		if err != nil {
			t.Fatal(err)
		}
		if _, ok := rank.program.run(a).(float64); !ok || math.IsNaN(rank.Value(a)) || math.IsInf(rank.Value(a), 0) {
			t.Fatalf("%s gave %v", src, rank.program.run(a))
		}
	})
}

func TestEarlierRunsLeaveNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, first, second := drawSource(t, "@n", 0), drawAttributes(t), drawAttributes(t)
		used, err := CompileRank(src)
		if err != nil {
			t.Fatal(err)
		}
		used.Value(first)
		if want, _ := evaluate("rank", src, second); used.Value(second) != want {
			t.Fatalf("%s = %v, want %v", src, used.Value(second), want)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	for _, arch := range []string{"x86_64", "x86*"} {
		b.Run(arch, func(b *testing.B) {
			r, err := CompileRequirements(fmt.Sprintf(`ARCH = %q & CPU_MHZ > 2000 & CPU_SMP > 2`, arch))
			if err != nil {
				b.Fatal(err)
			}
			// A clause is not evaluated again for the values that it last saw.
			other := Attributes{Arch: Text("x86_32"), CPUMHz: Number(2001), CPUSMP: Number(3)}
			for b.Loop() {
				r.Match(sample)
				r.Match(other)
			}
		})
	}
}
