// control
// 0x00 : Control signals
//        bit 4  - ap_continue (Read/Write/SC)
// 0x10 : Data signal of ap_return
//        bit 31~0 - ap_return[31:0] (Read)
// 0x18 : Data signal of Gain
//        bit 31~0 - Gain[31:0] (Read/Write)
// 0x20 : Data signal of wide
//        bit 31~0 - wide[31:0] (Read/Write)
// 0x24 : Data signal of wide
//        bit 31~0 - wide[63:32] (Read/Write)
// 0x2c : Data signal of echo
//        bit 31~0 - echo[31:0] (Read)
// 0x34 : Data signal of delta
//        bit 8~0 - delta[8:0] (Read)
// 0x40 ~
// 0x4f : Memory 'taps' (5 * 16b)

#define XSCALE_CONTROL_ADDR_AP_CTRL    0x00
#define XSCALE_CONTROL_ADDR_GIE        0x04
#define XSCALE_CONTROL_ADDR_AP_RETURN  0x10
#define XSCALE_CONTROL_BITS_AP_RETURN  32
#define XSCALE_CONTROL_ADDR_GAIN_DATA  0x18
#define XSCALE_CONTROL_BITS_GAIN_DATA  32
#define XSCALE_CONTROL_ADDR_WIDE_DATA  0x20
#define XSCALE_CONTROL_BITS_WIDE_DATA  64
#define XSCALE_CONTROL_ADDR_ECHO_DATA  0x2c
#define XSCALE_CONTROL_BITS_ECHO_DATA  32
#define XSCALE_CONTROL_ADDR_ECHO_CTRL  0x30
#define XSCALE_CONTROL_ADDR_DELTA_DATA 0x34
#define XSCALE_CONTROL_BITS_DELTA_DATA 9
#define XSCALE_CONTROL_ADDR_DELTA_CTRL 0x38
#define XSCALE_CONTROL_ADDR_TAPS_BASE  0x40
#define XSCALE_CONTROL_ADDR_TAPS_HIGH  0x4f
#define XSCALE_CONTROL_WIDTH_TAPS      16
#define XSCALE_CONTROL_DEPTH_TAPS      5

// control_r
// 0x10 : Data signal of bytes
//        bit 31~0 - bytes[31:0] (Read/Write)

#define XSCALE_CONTROL_R_ADDR_BYTES_DATA 0x10
#define XSCALE_CONTROL_R_BITS_BYTES_DATA 32
