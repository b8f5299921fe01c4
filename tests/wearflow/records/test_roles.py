import pytest

from wearflow.records.roles import guess_role, roles_of

NAMES = {
    "force": "Fx; Fz (N); Fx1+2; Fc; Mz; force_x_n; axial_force_n; load_cell_z; LoadCellZ; bending_x_nm; "
    "force_feed; Schnittkraft; Força X; Load [kN]; table_Fy; ch3_n; thrust; Force (V)",
    "vibration": "vib_x_g; vib_spindle; ae_rms_v; AE_table; ax1; az; AccX; acc_1; Accelerometer 2; "
    "microphone; sound_power; Körperschall; ch1 (m/s²); sensor_g; SpindleVibration; 振动X",
    "drive": "P_spindle_kW; P_spindle; Wirkleistung; spindle_power_w; smcAC; smcdc; torque_nm; iu_s; vw_x; "
    "cnc_x_torque; cnc_spindle; Current_MainSpindle; Speed_SubSpindle; Feed current (A); Spindelstrom; "
    "Sload; S1_OutputPower; Spindle load (%); ch2 [A]; motor_kw; Drehmoment; Potencia; Iq",
    "other": "ai0; Dev1/ai3; c0; Voltage; Taco; Psition_ERR_X; cnc_x_position; spindle_temp; sensor_a; "
    "CUT_Signal; current_tool; accuracy; F (mm/min); coolant_pressure; flow; (); 铣刀",
}


@pytest.mark.parametrize("role", NAMES)
def test_names_of_real_shops(role):
    names = NAMES[role].split("; ")
    assert {name: guess_role(name) for name in names} == dict.fromkeys(names, role)


@pytest.mark.parametrize(
    ("name", "unit", "role"),
    [
        ("ai0", "N", "force"),
        ("Load", "lbf", "force"),
        ("Mz", "Nm", "force"),
        ("ai0", "m/s^2", "vibration"),
        ("ai0", "kW", "drive"),
        ("M", "N m", "drive"),
        ("Load", "%", "drive"),
        ("Fx", "Volts", "force"),
        ("ai0", "V", "other"),
        ("ai0", "mA", "other"),  # a 4 to 20 mA loop may carry anything
        ("fz", "mm/tooth", "other"),
    ],
)
def test_a_unit_tells_what_the_name_does_not(name, unit, role):
    assert guess_role(name, unit) == role


def test_given_roles_overrule_the_guess_and_only_channels_are_listed():
    given = {"Fx": "drive", "gone": "force"}
    assert roles_of(["Fx", "Fy", "ai0"], given) == {"Fx": "drive", "Fy": "force", "ai0": "other"}
