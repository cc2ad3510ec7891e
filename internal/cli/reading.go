package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpaudit"
	"mcpaudit/internal/source"
	"mcpaudit/logs"
	"mcpaudit/pcap"
	"mcpaudit/rules"
)

// readingFlags are the flags of reading that need a look at the disk.
type readingFlags struct {
	mapFile, keyLogFile string
	local               bool
	// found holds the logs that --local stands for.
	found []mcpaudit.Input
}

// declareJudging declares the flags that set the thresholds of the verdicts.
func (c *scanner) declareJudging(command *cobra.Command) {
	flags, opts := command.Flags(), &c.options.Rules
	flags.Func("stuck-after", fmt.Sprintf("the `wait` past which an open request is a warning (default %v)", rules.DefaultStuckAfter),
		into(&opts.StuckAfter, parseWait))
	flags.Func("max-wasted-wait", "pass a lost leg whose caller stops waiting within this `wait`", into(&opts.MaxWastedWait, parseWait))
}

// declareReading declares the flags that say what is read, and how.
func (c *scanner) declareReading(command *cobra.Command) {
	flags, opts := command.Flags(), &c.options
	flags.BoolVar(&c.reading.local, "local", false, "read the logs of this user's hosts and coding agents, from their usual folders")
	flags.BoolVar(&opts.Join, "join", false, "the inputs saw one incident: list each request once")
	flags.Func("tz", "the `zone` of times that name none (default UTC)", into(&opts.Zone, parseZone))
	flags.StringVar(&c.reading.mapFile, "map", "", "a mapping `file` that says how to read an unknown JSON log")
	flags.StringVar(&c.reading.keyLogFile, "keylog", "", "a key log `file` with the TLS secrets for a packet capture")
	flags.Func("include", "read only the files that match this `glob`", appendGlob(&opts.Include))
	flags.Func("exclude", "leave out the files and folders that match this `glob`", appendGlob(&opts.Exclude))
	flags.FuncP("jobs", "j", "use `N` cores (default all)", into(&opts.Jobs, parseCount))
	flags.Func("max-record", "the `size` of the largest entry, line or event (default 64M)", into(&opts.MaxRecord, parseSize))
	flags.Func("max-expansion", fmt.Sprintf("let a file unpack to `N` times its size (default %d)", source.DefaultExpansion),
		into(&opts.MaxExpansion, parseCount))
}

// resolveReading does what has to wait until the flags of reading and the filters are all parsed.
// Its errors are wrong usage.
func (c *scanner) resolveReading(paths []string) error {
	if len(paths) == 0 && !c.reading.local {
		return errors.New("name a file, a folder or an archive to read, - for standard input, or --local")
	}
	if slices.ContainsFunc(paths, isURL) {
		return errors.New("mcpaudit reads files, and opens no URL; to capture a server's traffic, see mcpaudit help record")
	}
	if path := c.reading.mapFile; path != "" {
		mapping, err := readMapping(path)
		if err != nil {
			return fmt.Errorf("--map %s: %w", path, withoutPath(err))
		}
		c.options.Mapping = mapping
	}
	if path := c.reading.keyLogFile; path != "" {
		keys, err := readKeyLog(path)
		if err != nil {
			return fmt.Errorf("--keylog %s: %w", path, withoutPath(err))
		}
		c.options.KeyLog = keys
	}
	if err := c.resolvePeriod(); err != nil {
		return err
	}
	if c.reading.local {
		c.reading.found = c.findLocal()
		c.options.Report.LatestFirst = true
	}
	return nil
}

func isURL(path string) bool {
	return strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://")
}

// maxMapping is far above any mapping file, and keeps a slip such as --map big.log quick.
const maxMapping = 1 << 20

func readMapping(path string) (*logs.Mapping, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxMapping+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxMapping {
		return nil, errors.New("larger than the limit of 1 MiB for a mapping file")
	}
	return logs.ParseMapping(data)
}

func readKeyLog(path string) (*pcap.KeyLog, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return pcap.ParseKeyLog(file)
}

// withoutPath is for a message that names the file already.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		return pathError.Err
	}
	return err
}
