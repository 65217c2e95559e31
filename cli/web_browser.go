package cli

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// opener returns the program that shows a file in the user's browser, if there is a desktop.
// With none, xdg-open would start a text browser on this terminal; over ssh, a slow one on a login node.
func opener() string {
	switch {
	case os.Getenv("SSH_CONNECTION") != "":
		return ""
	case runtime.GOOS == "darwin":
		return "open"
	case os.Getenv("DISPLAY") != "", os.Getenv("WAYLAND_DISPLAY") != "":
		return "xdg-open"
	}
	return ""
}

// browse opens a secret address in the user's browser. Every user of a machine can read a
// command line, so the browser is given a private file that leads there. forget removes that.
func browse(url string) (forget func(), err error) {
	program := opener()
	if program == "" {
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", "gw-web-")
	if err != nil {
		return func() {}, err
	}
	forget = func() { _ = os.RemoveAll(dir) }
	path := filepath.Join(dir, "dashboard.html")
	page := fmt.Sprintf(`<!DOCTYPE html><meta http-equiv="refresh" content="0;url=%s">`, html.EscapeString(url))
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		return forget, err
	}
	cmd := exec.CommandContext(context.Background(), program, path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a browser that it starts outlives Ctrl-C
	if err := cmd.Start(); err != nil {
		return forget, err
	}
	go cmd.Wait() //nolint:errcheck // the address has been printed
	return forget, nil
}
