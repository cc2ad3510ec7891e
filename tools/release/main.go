// Release builds a static archive of mcpaudit for each platform, and a file of
// their checksums. Run it from the root of a clone:
//
//	go run ./tools/release
//
// The same commit and Go version give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const mainPackage = "./cmd/mcpaudit"

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// release is what every archive of one release has in common.
type release struct {
	version, commit string
	// date is that of the commit.
	date time.Time
}

func main() {
	log.SetFlags(0)
	out := pflag.String("out", "dist", "the `folder` to write to")
	version := pflag.String("version", "", "the `version` (default from git describe)")
	targets := pflag.StringSlice("targets", allTargets, "the `platforms` to build for")
	pflag.Parse()
	r, err := describe(*version)
	if err == nil {
		err = r.write(*out, *targets)
	}
	if err != nil {
		log.Fatal("release: ", err)
	}
}

// describe asks git, since Go stamps nothing where GOFLAGS has -buildvcs=false.
func describe(version string) (release, error) {
	head, err := output(nil, "git", "show", "--no-patch", "--format=%H %ct", "HEAD")
	if err != nil {
		return release{}, err
	}
	commit, stamp, _ := strings.Cut(head, " ")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if err == nil && version == "" {
		version, err = output(nil, "git", "describe", "--tags", "--match=v*", "--always", "--dirty")
		if !strings.HasPrefix(version, "v") {
			version = "v0.0.0-" + version
		}
	}
	return release{version, commit, time.Unix(seconds, 0).UTC()}, err
}

func (r release) write(out string, targets []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		name, archive, err := r.archive(target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o666); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o666)
}

func (r release) archive(target string) (name string, data []byte, err error) {
	system, arch, _ := strings.Cut(target, "/")
	env := []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"}
	binary, err := r.build(env)
	if err != nil {
		return "", nil, err
	}
	notices, err := thirdPartyNotices(env)
	if err != nil {
		return "", nil, err
	}
	files, err := documents(os.DirFS("."))
	if err != nil {
		return "", nil, err
	}
	program := "mcpaudit"
	extension := ".tar.gz"
	pack := packTar
	if system == "windows" {
		program = "mcpaudit.exe"
		extension = ".zip"
		pack = packZip
	}
	files = append(files, file{"THIRD-PARTY-NOTICES.txt", 0o644, notices}, file{program, 0o755, binary})
	folder := fmt.Sprintf("mcpaudit_%s_%s_%s", r.version, system, arch)
	data, err = pack(folder, files, r.date)
	return folder + extension, data, err
}

func (r release) build(env []string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "mcpaudit-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "mcpaudit")
	link := fmt.Sprintf("-s -w -X mcpaudit/internal/version.number=%s -X mcpaudit/internal/version.commit=%s", r.version, r.commit)
	if _, err := output(env, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", link, "-o", binary, mainPackage); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

// output runs a program with env added to the environment.
func output(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
