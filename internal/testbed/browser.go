package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Browser is a headless Chromium, driven through WebDriver. Its clicks and keys are real
// input, which reaches only what a person could.
type Browser struct {
	t       testing.TB
	session string
}

// Keys for [Browser.Press], by their codes in WebDriver.
const (
	Tab    = "\uE004"
	Enter  = "\uE007"
	Escape = "\uE00C"
)

// Rebound is a name that the browser resolves to 127.0.0.1, as after DNS rebinding.
const Rebound = "rebound.test"

// object is what WebDriver takes: JSON of many shapes.
type object = map[string]any

// Chromium starts a browser, which ends with the test.
func Chromium(t testing.TB) *Browser {
	t.Helper()
	require(t, "chromium", "chromedriver")
	dir, port := newDir(t), newPort()
	ctx, cancel := context.WithCancel(context.Background())
	driver := exec.CommandContext(ctx, find("chromedriver"), fmt.Sprint("--port=", port))
	driver.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	driver.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	driver.Cancel = func() error { return syscall.Kill(-driver.Process.Pid, syscall.SIGKILL) }
	must(t, driver.Start())
	t.Cleanup(func() {
		cancel()
		_ = driver.Wait()
	})

	b := &Browser{t: t, session: fmt.Sprint("http://127.0.0.1:", port)}
	Eventually(t, "chromedriver listens", func() bool { return b.try(http.MethodGet, "/status", nil, nil) == nil })
	args := []string{
		"--headless", "--window-size=1320,900", "--hide-scrollbars", "--disable-gpu", "--disable-dev-shm-usage",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--host-resolver-rules=MAP " + Rebound + " 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it starts no other way
	}
	var made struct{ SessionID string }
	b.do("/session", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"binary": find("chromium"), "args": args},
		"goog:loggingPrefs":  object{"browser": "SEVERE"},
	}}}, &made)
	b.session += "/session/" + made.SessionID
	return b
}

// Visit loads a page.
func (b *Browser) Visit(url string) {
	b.t.Helper()
	b.do("/url", object{"url": url}, nil)
}

// Eval returns the value of a JavaScript expression as text. It waits for a promise.
func (b *Browser) Eval(expression string) (value string) {
	b.t.Helper()
	b.do("/execute/sync", object{"script": "return Promise.resolve(" + expression + ").then(String)", "args": []string{}}, &value)
	return value
}

// Text returns what the elements that a CSS selector matches say, with single blanks.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	text := b.Eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent).join(" ")`, selector))
	return strings.Join(strings.Fields(text), " ")
}

// Await waits until the [Browser.Text] of a selector holds some words.
func (b *Browser) Await(selector, words string) {
	b.t.Helper()
	var last string
	defer func() {
		if !strings.Contains(last, words) {
			b.t.Logf("it says %q, on the page %q", last, b.Text("body"))
		}
	}()
	Eventually(b.t, fmt.Sprintf("%s says %q", selector, words), func() bool {
		last = b.Text(selector)
		return strings.Contains(last, words)
	})
}

// Click clicks on the first element that a selector matches, once there is one to click on.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	Eventually(b.t, selector+" takes a click", func() bool {
		var element map[string]string // its one value is the element's ID
		if b.try(http.MethodPost, "/element", object{"using": "css selector", "value": selector}, &element) == nil {
			for _, id := range element {
				return b.try(http.MethodPost, "/element/"+id+"/click", object{}, nil) == nil
			}
		}
		return false
	})
}

// Press types keys, wherever the focus is.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	var strokes []object
	for _, key := range keys {
		strokes = append(strokes, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	b.do("/actions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": strokes}}}, nil)
}

// Prefer sets the colour scheme of the browser's system, light or dark.
func (b *Browser) Prefer(scheme string) {
	b.t.Helper()
	b.devtools("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Screenshot writes a PNG of the whole page, at a width in pixels.
func (b *Browser) Screenshot(path string, width int) {
	b.t.Helper()
	resize := func(height json.Number) {
		b.devtools("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	}
	resize("400")
	resize(json.Number(b.Eval("document.documentElement.scrollHeight")))
	var shot struct{ Data []byte }
	b.devtools("Page.captureScreenshot", object{}, &shot)
	b.devtools("Emulation.clearDeviceMetricsOverride", object{}, nil)
	must(b.t, os.WriteFile(path, shot.Data, 0o644))
}

// Errors returns what the console has got since the last call: exceptions, requests that
// failed, and whatever a page's policy has refused.
func (b *Browser) Errors() (messages []string) {
	b.t.Helper()
	var entries []struct{ Message string }
	b.do("/se/log", object{"type": "browser"}, &entries)
	for _, e := range entries {
		messages = append(messages, e.Message)
	}
	return messages
}

func (b *Browser) devtools(command string, parameters object, answer any) {
	b.t.Helper()
	b.do("/goog/cdp/execute", object{"cmd": command, "params": parameters}, answer)
}

func (b *Browser) do(path string, body object, answer any) {
	b.t.Helper()
	must(b.t, b.try(http.MethodPost, path, body, answer))
}

// try decodes the value of a command into answer, unless that is nil.
func (b *Browser) try(method, path string, body object, answer any) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, b.session+path, &payload)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var got struct{ Value json.RawMessage }
	switch err := json.NewDecoder(resp.Body).Decode(&got); {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("WebDriver's %s: %.300s", path, got.Value)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(got.Value, answer)
}
