package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/servers"
)

func TestBashCompletion(t *testing.T) {
	t.Parallel()
	bin := filepath.Dir(servers.Executable(t, "segue"))
	for typed, want := range map[string]string{
		"segue st":                       "state status",
		"segue sl":                       "slots",
		"segue slots sqlite:a.db --d":    "--drop",
		"segue state ":                   "reset set show",
		"segue state --table orders re":  "reset",
		"segue run p.yaml --f":           "--follow --full-refresh",
		"segue completion --p":           "",
		"segue run ":                     "",
		"segue report p.yaml --output -": "",
	} {
		const script = `source <(segue completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _segue; echo "${COMPREPLY[@]}"`
		cmd := exec.Command("bash", append([]string{"-c", script, "bash"}, strings.Split(typed, " ")...)...)
		cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
		if got, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q completes to %q, want %q (%v)", typed, got, want, err)
		}
	}
}
