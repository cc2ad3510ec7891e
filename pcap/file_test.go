package pcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"mcpaudit/capture"
	"mcpaudit/pcap/internal/blind"
)

func ignore(capture.Event) {}

func TestDetect(t *testing.T) {
	for head, want := range map[string]bool{
		"\xd4\xc3\xb2\xa1": true, "\xa1\xb2\xc3\xd4": true, "\x4d\x3c\xb2\xa1": true, "\xa1\xb2\x3c\x4d": true,
		"\n\r\r\n\x1c\x00\x00\x00\x4d\x3c\x2b\x1a": true, "\n\r\r\n\x00\x00\x00\x1c\x1a\x2b\x3c\x4d": true,
		"\n\r\r\nsome text here": false, "": false, "\xd4\xc3": false, `{"log":{"entries":[]}}`: false,
	} {
		if Detect([]byte(head)) != want {
			t.Errorf("Detect(%q) is not %v", head, want)
		}
	}
}

func TestNothingReadableIsAnError(t *testing.T) {
	packets := load(t, sessions[0])
	for want, file := range map[string][]byte{
		"not a pcap or pcapng file":      []byte("12:00:00.000 IP 10.0.0.1.5000 > 10.0.0.2.80: Flags [S]"),
		"pcap file's header cannot":      format{}.save(t, packets)[:20],
		"pcapng file's header cannot":    format{ng: true}.save(t, packets)[:20],
		"unknown version":                append([]byte("\xd4\xc3\xb2\xa1"), make([]byte, 20)...),
		"link type 127 is not supported": format{link: layers.LinkTypeIEEE80211Radio, header: fixed()}.save(t, packets),
	} {
		if _, err := Read(bytes.NewReader(file), Options{}, ignore); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnEmptyCaptureIsNoError(t *testing.T) {
	for _, f := range []format{{}, {ng: true}} {
		scenario{}.check(t, readFile(t, f.save(t, nil), Options{}))
	}
}

func TestAnUnsupportedInterfaceCostsOnlyItself(t *testing.T) {
	sc := scenario{script: replying(accepted), legs: "POST request=1 202 eof", warning: "5 packets (packets 1, 2, 3, 4, 5): link type 127"}
	radio := format{ng: true, link: layers.LinkTypeIEEE80211Radio, header: fixed()}
	sc.check(t, readFile(t, slices.Concat(radio.save(t, sc.packets()), format{ng: true}.save(t, sc.packets())), Options{}))
}

func TestTheRecordersDropCountIsBelieved(t *testing.T) {
	sc := scenario{script: replying(accepted), legs: "POST request=1 202 eof", warning: "dropped packets", hides: blind.HiddenWithRequest}
	file := bytes.NewBuffer(format{ng: true}.save(t, sc.packets()))
	w, err := pcapgo.NewNgWriter(file, layers.LinkTypeEthernet)
	must(t, err)
	must(t, w.WriteInterfaceStats(0, pcapgo.NgInterfaceStatistics{PacketsDropped: 3}))
	must(t, w.Flush())
	sc.check(t, readFile(t, file.Bytes(), Options{}))
}

// A file that is cut anywhere shows what its whole packets show, and says where it was cut.
func TestCutAtEveryOffset(t *testing.T) {
	packets := load(t, sessions[0])[:18]
	for _, f := range []format{{}, {ng: true}} {
		file := f.save(t, packets)
		for whole := range packets {
			start, end := len(f.save(t, packets[:whole])), len(f.save(t, packets[:whole+1]))
			want := readFile(t, file[:start], Options{})
			if want.Damaged() {
				t.Fatalf("%d whole packets: %q", whole, want.Warnings)
			}
			warning := []string{fmt.Sprintf("the file is cut off in packet %d", whole+1)}
			for cut := start + 1; cut < end; cut++ {
				got := readFile(t, file[:cut], Options{})
				if !got.Cut || !slices.Equal(got.Warnings, warning) || !slices.Equal(got.events, want.events) {
					t.Fatalf("%s cut at %d: %q\n got %q\nwant %q", got.Recorder, cut, got.Warnings, got.legs(), want.legs())
				}
			}
		}
	}
}

// zeros is an endless input that counts what is read of it.
type zeros struct{ read int }

func (z *zeros) Read(p []byte) (int, error) {
	clear(p)
	z.read += len(p)
	return len(p), nil
}

func TestAHugeRecordIsRefusedEarly(t *testing.T) {
	sc := scenario{script: replying(accepted), legs: "POST request=1 202 eof", warning: "cannot be read from packet 6 on"}
	const huge = 1 << 30
	for _, record := range []struct {
		format
		header []uint32
	}{
		{format{}, []uint32{0, 0, huge, huge}},
		{format{ng: true}, []uint32{6, huge + 32, 0, 0, 0, huge, huge}},
	} {
		file, err := binary.Append(record.save(t, sc.packets()), binary.LittleEndian, record.header)
		must(t, err)
		if !record.ng {
			binary.LittleEndian.PutUint32(file[16:], 1<<31-1) // the snap length
		}
		var rest zeros
		got := readFrom(t, io.MultiReader(bytes.NewReader(file), &rest), Options{})
		if sc.check(t, got); rest.read > 2*maxPacket {
			t.Errorf("%s: read %d bytes of the record", got.Recorder, rest.read)
		}
	}
}

func TestAFailedReadKeepsWhatCameBefore(t *testing.T) {
	sc := scenario{script: replying(accepted), legs: "POST request=1 202 eof", warning: "from packet 6 on: device gone"}
	for _, f := range []format{{}, {ng: true}} {
		input := io.MultiReader(bytes.NewReader(f.save(t, sc.packets())), iotest.ErrReader(errors.New("device gone")))
		sc.check(t, readFrom(t, iotest.OneByteReader(input), Options{}))
	}
}

func TestPartsInTheWrongOrderAreDamage(t *testing.T) {
	packets := scenario{script: replying(accepted)}.packets()
	half := len(packets) / 2
	for i := range packets[half:] {
		packets[half+i].time = packets[half+i].time.Add(time.Second)
	}
	got := readPackets(t, slices.Concat(packets[half:], packets[:half]))
	if !strings.Contains(strings.Join(got.Warnings, "\n"), "reordercap") {
		t.Errorf("the warnings are %q", got.Warnings)
	}
}
