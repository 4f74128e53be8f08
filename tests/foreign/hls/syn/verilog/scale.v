// In the manner of HLS output: upper-case ports, a second control bundle, ap_ctrl_chain, an
// interrupt status that clears on a read, a 32-bit address, narrow bursts with an ID, and a ROM.
//
//   int scale(unsigned char *bytes, short taps[5], float Gain, long long wide, float &echo,
//             ap_int<9> *delta) {
//     static int calls;
//     bytes[1] += rom[calls % 4];  taps[4] = taps[0] + STEP;
//     echo = -Gain;  *delta = wide >> 40;
//     return -++calls;
//   }
`timescale 1 ns / 1 ps
`include "scale_step.vh"
module scale (
    input ap_clk, ap_rst_n,
    output interrupt,
    input s_axi_control_AWVALID, s_axi_control_WVALID, s_axi_control_BREADY,
    input s_axi_control_ARVALID, s_axi_control_RREADY,
    input [6:0] s_axi_control_AWADDR, s_axi_control_ARADDR,
    input [31:0] s_axi_control_WDATA,
    output s_axi_control_AWREADY, s_axi_control_WREADY, s_axi_control_BVALID,
    output s_axi_control_ARREADY, s_axi_control_RVALID,
    output reg [31:0] s_axi_control_RDATA,
    input s_axi_control_r_AWVALID, s_axi_control_r_WVALID, s_axi_control_r_BREADY,
    input [4:0] s_axi_control_r_AWADDR,
    input [31:0] s_axi_control_r_WDATA,
    output s_axi_control_r_AWREADY, s_axi_control_r_WREADY, s_axi_control_r_BVALID,
    output reg m_axi_gmem_ARVALID, m_axi_gmem_AWVALID, m_axi_gmem_WVALID,
    input m_axi_gmem_ARREADY, m_axi_gmem_AWREADY, m_axi_gmem_WREADY,
    input m_axi_gmem_RVALID, m_axi_gmem_BVALID,
    output m_axi_gmem_RREADY, m_axi_gmem_BREADY, m_axi_gmem_WLAST, m_axi_gmem_WUSER,
    output [31:0] m_axi_gmem_ARADDR, m_axi_gmem_AWADDR,
    output [7:0] m_axi_gmem_ARLEN, m_axi_gmem_AWLEN,
    output [2:0] m_axi_gmem_ARSIZE, m_axi_gmem_AWSIZE, m_axi_gmem_ARID, m_axi_gmem_AWID,
    input [2:0] m_axi_gmem_RID, m_axi_gmem_BID,
    output [1:0] m_axi_gmem_AWLOCK,
    input [31:0] m_axi_gmem_RDATA,
    output reg [31:0] m_axi_gmem_WDATA,
    output [3:0] m_axi_gmem_WSTRB
);
  parameter ap_ST_fsm_state1 = 100'd1;
  reg reset;
  always @(*) reset = ~ap_rst_n;

  reg [7:0] rom[0:3];
  initial $readmemh("C:/hls/scale/scale_rom.dat", rom);

  wire writes, reads, writes_pointer;
  wire [6:0] address;
  scale_port control (
      ap_clk, reset, s_axi_control_AWVALID, s_axi_control_WVALID, s_axi_control_BREADY,
      s_axi_control_ARVALID, s_axi_control_RREADY, s_axi_control_AWADDR, s_axi_control_AWREADY,
      s_axi_control_WREADY, s_axi_control_BVALID, s_axi_control_ARREADY, writes, reads,
      s_axi_control_RVALID, address);
  scale_port control_r (
      .clk(ap_clk), .reset(reset), .ARVALID(1'b0), .RREADY(1'b0), .AWADDR(7'd0),
      .AWVALID(s_axi_control_r_AWVALID), .AWREADY(s_axi_control_r_AWREADY),
      .WVALID(s_axi_control_r_WVALID), .WREADY(s_axi_control_r_WREADY),
      .BVALID(s_axi_control_r_BVALID), .BREADY(s_axi_control_r_BREADY), .writes(writes_pointer));

  reg [31:0] words[0:31];
  reg [31:0] bytes, calls;
  reg done, bit;  // `bit` is a plain name in Verilog; here, the interrupt status
  assign interrupt = bit && words[1][0];
  assign {m_axi_gmem_ARADDR, m_axi_gmem_ARLEN, m_axi_gmem_ARSIZE} = {bytes, 8'd0, 3'd2};
  assign {m_axi_gmem_AWADDR, m_axi_gmem_AWLEN, m_axi_gmem_AWSIZE} = {bytes + 32'd1, 8'd0, 3'd0};
  assign {m_axi_gmem_ARID, m_axi_gmem_AWID, m_axi_gmem_WSTRB} = {3'd5, 3'd6, 4'b0010};
  assign {m_axi_gmem_RREADY, m_axi_gmem_BREADY, m_axi_gmem_WLAST} = 3'b111;

  always @(posedge ap_clk) begin
    if (writes_pointer) bytes <= s_axi_control_r_WDATA;
    if (writes) words[address[6:2]] <= s_axi_control_WDATA;
    if (writes && address == 0 && s_axi_control_WDATA[4]) done <= 0;
    if (reads) s_axi_control_RDATA <= s_axi_control_ARADDR < 16 ? 0 : words[s_axi_control_ARADDR[6:2]];
    if (reads && s_axi_control_ARADDR == 12) bit <= 0;
    if (done) bit <= 1;

    if (m_axi_gmem_ARREADY) m_axi_gmem_ARVALID <= 0;
    if (m_axi_gmem_AWREADY) m_axi_gmem_AWVALID <= 0;
    if (m_axi_gmem_WREADY) m_axi_gmem_WVALID <= 0;
    if (writes && address == 0 && s_axi_control_WDATA[0] && !done) m_axi_gmem_ARVALID <= 1;
    if (m_axi_gmem_RVALID && m_axi_gmem_RID == 5) begin
      m_axi_gmem_WDATA <= {m_axi_gmem_RDATA[15:8] + rom[calls[1:0]], 8'd0};
      {m_axi_gmem_AWVALID, m_axi_gmem_WVALID} <= 2'b11;
    end
    if (m_axi_gmem_BVALID && m_axi_gmem_BID == 6) begin
      words[4] <= ~calls;
      words[11] <= words[6] ^ 32'h80000000;
      words[13] <= words[9][16:8];
      words[18][15:0] <= words[16][15:0] + `STEP;
      calls <= calls + 1;
      done <= 1;
    end
    if (reset) begin
      {calls, done, bit, m_axi_gmem_ARVALID, m_axi_gmem_AWVALID, m_axi_gmem_WVALID} <= 0;
      words[1] <= 0;
    end
  end
endmodule
