// A model of AMD's xpm_fifo_sync, written from its documented parameters and ports. It keeps the
// order, the capacity and the meaning of each flag, but not the macro's exact latencies: here a
// flag follows its cause by one cycle. ECC and sleep do nothing.
module xpm_fifo_sync #(
    parameter CASCADE_HEIGHT = 0, DOUT_RESET_VALUE = "0", ECC_MODE = "no_ecc",
    parameter EN_SIM_ASSERT_ERR = "warning", FIFO_MEMORY_TYPE = "auto", FIFO_READ_LATENCY = 1,
    parameter FIFO_WRITE_DEPTH = 2048, FULL_RESET_VALUE = 0, PROG_EMPTY_THRESH = 10,
    parameter PROG_FULL_THRESH = 10, RD_DATA_COUNT_WIDTH = 1, READ_DATA_WIDTH = 32,
    parameter READ_MODE = "std", SIM_ASSERT_CHK = 0, USE_ADV_FEATURES = "0707", WAKEUP_TIME = 0,
    parameter WRITE_DATA_WIDTH = 32, WR_DATA_COUNT_WIDTH = 1
) (
    input sleep, rst, wr_clk, wr_en, rd_en, injectsbiterr, injectdbiterr,
    input [WRITE_DATA_WIDTH-1:0] din,
    output [READ_DATA_WIDTH-1:0] dout,
    output [WR_DATA_COUNT_WIDTH-1:0] wr_data_count,
    output [RD_DATA_COUNT_WIDTH-1:0] rd_data_count,
    output full, almost_full, prog_full, empty, almost_empty, prog_empty, data_valid,
    output wr_rst_busy, rd_rst_busy, sbiterr, dbiterr,
    output reg overflow = 0, underflow = 0, wr_ack = 0
);
  localparam FALLS_THROUGH = READ_MODE == "fwft" || READ_MODE == "FWFT";
  localparam LATENCY = FIFO_READ_LATENCY > 0 ? FIFO_READ_LATENCY : 1;
  // Stored in pieces of the narrower width. The first piece is the lowest of a wide word.
  localparam PIECE = WRITE_DATA_WIDTH < READ_DATA_WIDTH ? WRITE_DATA_WIDTH : READ_DATA_WIDTH;
  localparam IN = WRITE_DATA_WIDTH / PIECE, OUT = READ_DATA_WIDTH / PIECE;
  localparam CAPACITY = FIFO_WRITE_DEPTH * IN + (FALLS_THROUGH ? 2 * OUT : 0);
  localparam BITS = $clog2(CAPACITY + 1);

  reg [PIECE-1:0] pieces[0:2**BITS-1];
  reg [BITS-1:0] head = 0, tail = 0;
  reg busy = 1;
  wire [BITS-1:0] fill = tail - head;
  wire [31:0] written = (fill + IN - 1) / IN, readable = fill / OUT;
  wire writes = wr_en && !full && !busy, reads = rd_en && !empty;

  wire [READ_DATA_WIDTH-1:0] first;
  for (genvar i = 0; i < OUT; i = i + 1) begin : gather
    wire [BITS-1:0] at = head + i;
    assign first[i*PIECE+:PIECE] = empty ? 0 : pieces[at];
  end

  reg [READ_DATA_WIDTH*LATENCY-1:0] stages = 0;
  reg [LATENCY-1:0] staged = 0;
  always @(posedge wr_clk) begin
    busy <= rst;
    {wr_ack, overflow, underflow} <= {writes, wr_en && !writes, rd_en && !reads};
    if (writes) begin
      for (integer i = 0; i < IN; i = i + 1) pieces[tail+i[BITS-1:0]] <= din[i*PIECE+:PIECE];
      tail <= tail + IN;
    end
    if (reads) head <= head + OUT;
    if (!FALLS_THROUGH) begin
      stages <= {stages, reads ? first : stages[READ_DATA_WIDTH-1:0]};
      staged <= {staged, reads};
    end
    if (rst) {head, tail, stages, staged, wr_ack, overflow, underflow} <= 0;
  end

  assign dout = FALLS_THROUGH ? first : stages[READ_DATA_WIDTH*(LATENCY-1)+:READ_DATA_WIDTH];
  assign data_valid = FALLS_THROUGH ? !empty : staged[LATENCY-1];
  assign full = busy ? FULL_RESET_VALUE : fill + IN > CAPACITY;
  assign almost_full = busy ? FULL_RESET_VALUE : fill + 2 * IN > CAPACITY;
  assign prog_full = busy ? FULL_RESET_VALUE : written >= PROG_FULL_THRESH;
  assign empty = readable == 0;
  assign almost_empty = readable <= 1;
  assign prog_empty = readable <= PROG_EMPTY_THRESH;
  assign wr_data_count = written;
  assign rd_data_count = readable;
  assign {wr_rst_busy, rd_rst_busy, sbiterr, dbiterr} = {busy, busy, 2'b00};
endmodule
