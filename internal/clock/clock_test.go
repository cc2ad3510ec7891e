package clock

import (
	"errors"
	"testing"
	"time"
)

func TestSpellings(t *testing.T) {
	want := time.Date(2026, 3, 25, 14, 5, 6, 250e6, time.UTC)
	for text, zoneless := range map[string]bool{
		"2026-03-25T14:05:06.25Z": false, "2026-03-25t14:05:06.25z": false, "2026-03-25 19:35:06.25+05:30": false,
		"2026-03-25T09:05:06,250-0500": false, "2026-03-25 14:05:06.25 UTC": false, "2026-03-25 15:05:06.25 +0100 CET": false,
		"25/Mar/2026:14:05:06.25 +0000": false, "Wed, 25 Mar 2026 14:05:06.25 GMT": false, "20260325T140506.25Z": false,
		"Wed Mar 25 2026 15:05:06.25 GMT+0100 (Central European Standard Time)": false,
		"1774447506.25": false, "1774447506250": false, "1774447506250.0": false, "1774447506250000": false, "1774447506250000000": false, "1.77444750625e9": false,
		"2026-03-25 16:05:06,250": true, "2026-03-25T16:05:06.25": true, "2026/03/25 16:05:06.25": true, "25.03.2026 16:05:06.25": true,
		"3/25/2026 4:05:06.25 PM": true, "25/03/2026, 16:05:06.25": true, "MAR 25, 2026 16:05:06.25": true,
	} {
		p := Parser{Zone: time.FixedZone("Athens", 2*3600)}
		if got, err := p.Parse(text); err != nil || !got.Equal(want) || (p.Assumed() == "Athens") != zoneless {
			t.Errorf("%s: got %v, %v, zone %q", text, got, err, p.Assumed())
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]error{
		"03/04/2026 10:00:00": ErrAmbiguous, "2026-03-25 10:00:00 CST": ErrSyntax, "2026-03-25 10:00:00 AM CST": ErrSyntax, "yesterday": ErrSyntax, "": ErrSyntax,
		"2026-13-25 10:00:00": ErrSyntax, "0001-01-01T00:00:00Z": ErrRange, "99999999999": ErrRange,
	} {
		if _, err := new(Parser).Parse(text); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestIsRound(t *testing.T) {
	for ms, want := range map[int]bool{40: false, 982: true, 1500: false, 5003: true, 7000: false, 30010: true, 57900: false, 60020: true, 240030: true, 162000: false} {
		if got := IsRound(time.Duration(ms) * time.Millisecond); got != want {
			t.Errorf("%d ms: got %t", ms, got)
		}
	}
}
