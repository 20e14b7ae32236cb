package manual

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"segue/tests/servers"
)

var (
	mentioned   = regexp.MustCompile(`(?:^|\()((?:segue|ta(?:p|rget)-[a-z]+)(?: [^)]*|$))`)
	flagPattern = regexp.MustCompile(`(?:^|[ \[])(--?[a-z][a-z-]*)`)
	listed      = regexp.MustCompile(`(?m)^   ([a-z]+)  `)

	// othersFlags are Meltano's and gcloud's.
	othersFlags = []string{"--refresh-catalog", "--retained-transaction-log-days"}
)

// help holds the output of --help, by command: "segue", "segue state", "segue state show".
type help map[string]string

func (h help) read(t *testing.T, command string) {
	words := strings.Fields(command)
	text, err := exec.Command(servers.Executable(t, words[0]), append(words[1:], "--help")...).Output()
	if err != nil {
		t.Fatalf("%s --help: %v", command, err)
	}
	h[command] = string(text)
	_, commands, _ := strings.Cut(h[command], "\nCOMMANDS:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for _, name := range listed.FindAllStringSubmatch(commands, -1) {
		h.read(t, command+" "+name[1])
	}
}

// unknown returns the first command or flag of a line that its program lacks. A word may give choices, as a|b.
func (h help) unknown(command string, words []string) string {
	if len(words) > 0 && strings.Contains(h[command], "\nCOMMANDS:\n") && !strings.HasPrefix(words[0], "-") {
		for name := range strings.SplitSeq(words[0], "|") {
			if h[command+" "+name] == "" {
				return name
			}
			if word := h.unknown(command+" "+name, words[1:]); word != "" {
				return word
			}
		}
		return ""
	}
	for _, flag := range flagPattern.FindAllStringSubmatch(strings.Join(words, " "), -1) {
		if !hasFlag(h[command], flag[1]) {
			return flag[1]
		}
	}
	return ""
}

func hasFlag(help, flag string) bool {
	return slices.ContainsFunc(flagPattern.FindAllStringSubmatch(help, -1), func(found []string) bool { return found[1] == flag })
}

func TestInlineCommandsExist(t *testing.T) {
	t.Parallel()
	// All taps have one command line, and so do all targets.
	alike := map[string]string{"segue": "segue", "tap": "tap-postgres", "target": "target-postgres"}
	h, everyHelp := help{}, strings.Join(othersFlags, " ")
	for _, program := range alike {
		h.read(t, program)
	}
	for _, text := range h {
		everyHelp += " " + text
	}
	for _, s := range Sections(t) {
		for _, span := range s.Spans {
			if s.Name() == "docs/runner.md#commands" && (strings.Contains(span, " PIPELINE") || strings.Contains(span, " SOURCE_URL")) {
				span = "segue " + span
			}
			switch line := mentioned.FindStringSubmatch(span); {
			case line != nil:
				words := strings.Fields(line[1])
				role, _, _ := strings.Cut(words[0], "-")
				if folders, _ := filepath.Glob(filepath.Join(Root(t), "*", words[0], "main.go")); len(folders) == 0 {
					t.Errorf("%s: `%s`: there is no such program", s.Name(), span)
				} else if word := h.unknown(alike[role], words[1:]); word != "" {
					t.Errorf("%s: `%s`: there is no %s", s.Name(), span, word)
				}
			case strings.HasPrefix(span, "make "):
				dryRun(t, span)
			// The wire format's page has the flags that --help hides.
			case strings.HasPrefix(span, "--") && s.Page != "docs/protocol.md":
				if flag, _, _ := strings.Cut(strings.Fields(span)[0], "="); !hasFlag(everyHelp, flag) {
					t.Errorf("%s: no program has %s", s.Name(), flag)
				}
			}
		}
	}
}
