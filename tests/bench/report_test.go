package bench

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"segue/tests/servers"
)

// report gathers the rows of the Markdown tables.
type report struct {
	// current is the name of the case that is running.
	current                              string
	contests, limits, resources, remarks []string
}

func (r *report) row(cells ...string) string {
	return "| `" + r.current + "` | " + strings.Join(cells, " | ") + " |"
}

func (r *report) remark(text string) { r.remarks = append(r.remarks, "- `"+r.current+"`: "+text) }

func (r *report) addContest(c contest, ours, theirs []usage) {
	ratio := median(ours).wall.Seconds() / median(theirs).wall.Seconds()
	unit, reaches := "×", func(goal float64) bool { return ratio <= goal }
	if c.share != 0 {
		ratio = 1 / ratio / c.share
		unit, reaches = "× faster", func(goal float64) bool { return ratio >= goal }
	}
	goal := func(value float64) string {
		if value == 0 {
			return ""
		}
		return verdict(fmt.Sprintf("%.1f%s", value, unit), reaches(value))
	}
	r.contests = append(r.contests,
		r.row(c.work, spread(ours), c.baseline, spread(theirs), fmt.Sprintf("**%.2f%s**", ratio, unit), goal(c.must), goal(c.aim)))
	r.addResources("Segue", ours...)
	r.addResources("Baseline", theirs...)
}

// addResources gives the CPU times of the median run, and each program's highest peak in any run.
func (r *report) addResources(who string, runs ...usage) {
	cpu, peak := map[string]time.Duration{}, map[string]int64{}
	for _, p := range median(runs).processes {
		cpu[p.name] += p.cpu
	}
	for _, run := range runs {
		for _, p := range run.processes {
			peak[p.name] = max(peak[p.name], p.peak)
		}
	}
	var each []string
	for _, name := range slices.Sorted(maps.Keys(cpu)) {
		if name != "" {
			each = append(each, fmt.Sprintf("%s %s, %s", name, seconds(cpu[name]), megabytes(peak[name])))
		}
	}
	if each != nil {
		r.resources = append(r.resources, r.row(who, seconds(median(runs).cpu), strings.Join(each, "; ")))
	}
}

func verdict(goal string, reached bool) string {
	if reached {
		return goal + ": met"
	}
	return goal + ": **missed**"
}

func spread(runs []usage) string {
	if len(runs) == 1 {
		return seconds(runs[0].wall)
	}
	return fmt.Sprintf("%s (%.2f–%.2f)", seconds(median(runs).wall),
		slices.MinFunc(runs, byTime).wall.Seconds(), slices.MaxFunc(runs, byTime).wall.Seconds())
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func megabytes(bytes int64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }

func (b *bench) markdown(t testing.TB) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n%d rows. Times are medians of %d, with their range. A ratio is Segue's time over the baseline's.\n", b.rows, b.repeats)
	table := func(rows []string, heads ...string) {
		if rows != nil {
			fmt.Fprintf(&out, "\n| Case | %s |\n|---%s|\n%s\n", strings.Join(heads, " | "), strings.Repeat("|---", len(heads)), strings.Join(rows, "\n"))
		}
	}
	table(b.contests, "Work", "Segue", "Baseline", "Its time", "Ratio", "Must", "Aim")
	table(b.limits, "Measure", "Result", "Must")
	table(b.resources, "Run", "CPU, without the servers", "CPU and peak memory of each program")
	if b.remarks != nil {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(b.remarks, "\n"))
	}

	proc := func(name string) string {
		content, err := os.ReadFile("/proc/" + name)
		must(t, err)
		return strings.TrimSpace(string(content))
	}
	var kilobytes float64
	_, err := fmt.Sscan(field(proc("meminfo"), "MemTotal"), &kilobytes)
	must(t, err)
	fmt.Fprintf(&out, "\nHardware: %d cores (%s %s), %.0f GiB, Linux %s, data on %s.\n", runtime.NumCPU(), runtime.GOARCH,
		field(proc("cpuinfo"), "model name"), kilobytes/(1<<20), proc("sys/kernel/osrelease"), fileSystem(t, b.disk))
	fmt.Fprintf(&out, "Versions: %s, %s", output(t, servers.Executable(t, "segue"), "--version"), runtime.Version())
	for _, name := range slices.Sorted(maps.Keys(b.versions)) {
		fmt.Fprintf(&out, ", %s %s", name, b.versions[name])
	}
	return out.String() + ".\n\n"
}
