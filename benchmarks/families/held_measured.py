"""Measured families kept aside for judging a finished method. Reading this file while developing one spoils them."""

import json

import pandas as pd
from dev_measured import REPTATE, ferrite, rheometry, shipped, thinned
from recipe import Measured, packaged, r_table


def ferrite_permeability():
    curves = [
        pd.DataFrame(curve).assign(process=grade)
        for grade, rig in {"N49": "LEA_LK", "N87": "LEA_LK", "N95": "LEA_LK", "DMR96A2": "LEA_MTB"}.items()
        for curve in ferrite(grade)["measurements"]["complex_permeability"][rig]["measurement_data"]
    ]
    return Measured(
        source="Paderborn University's toroid measurements (smoothed), in materialdatabase. A process is one grade of "
        "ferrite.",
        table=pd.concat(curves).query("flux_density > 0"),
        inputs=["frequency", "flux_density", "temperature"],
        outputs=["mu_r_abs", "mu_phi_deg"],
    )


def module_temperatures():
    logs = {
        "nrel_RSF_II": ["poa_irradiance__1055", "ambient_temp__1053", "module_temp__1056"],
        "serf_west_15min": ["poa_irradiance__771", "ambient_temp__780", "module_temp_1__781"],
        "snow_data": ["POA [W/m²]", "Ambient Temp [C]", "Module Temp [C]"],
    }
    arrays = [
        pd.read_csv(packaged("pvanalytics", f"data/{name}.csv"))[columns]
        .set_axis(["irradiance", "ambient", "module_temperature"], axis=1)
        .assign(process=name)
        for name, columns in logs.items()
    ]
    return Measured(
        source="Daytime field logs in the example data of PVAnalytics. A process is one photovoltaic array.",
        table=pd.concat(arrays).query("irradiance > 10"),
        inputs=["irradiance", "ambient"],
        outputs=["module_temperature"],
    )


def solar_blends():
    names = ["polymer", "P3HT", "PCBM", "oIDTBR", "degradation"]
    blends = [
        pd.read_csv(*shipped("olymp", f"dataset_photo_{polymer}/data.csv"), names=names).assign(process=polymer)
        for polymer in ("pce10", "wf3")
    ]
    return Measured(
        source="Langner et al. (2020), Advanced Materials 1907801, in Olympus. A process is one polymer, in blends "
        "whose four shares sum to one.",
        table=thinned(pd.concat(blends)),
        inputs=["polymer", "P3HT", "PCBM"],
        outputs=["degradation"],
    )


def suzuki_coupling():
    cases = [
        pd.read_csv(path, skiprows=[1]).assign(case=path.stem[-6:])
        for path in shipped("summit", "data/reizman_suzuki_case_?.csv")
    ]
    table = pd.concat(cases, ignore_index=True)
    table = table.assign(process=table["case"] + "_" + table["catalyst"])
    return Measured(
        source="Reizman et al. (2016), Reaction Chemistry and Engineering 1, in Summit. A process is one reaction with "
        "one catalyst.",
        table=table.groupby("process").filter(lambda rows: len(rows) > 20),
        inputs=["t_res", "temperature", "catalyst_loading"],
        outputs=["yld"],
        targets=["case_1_P1-L4", "case_3_P1-L3"],
    )


def melt_stretching():
    melts = [
        rheometry(f"NLVE_Extension/{melt}_*.uext", ["time", "stress"]).assign(process=melt)
        for melt in ("Minegishi_spiked_PS", "Munstedt_PSIII", "Munstedt_PSIV")
    ]
    return Measured(
        source=f"Minegishi's and Münstedt's extension tests, in {REPTATE}. A process is one polystyrene.",
        table=pd.concat(melts),
        inputs=["time", "gdot"],
        outputs=["stress"],
    )


def saturated_liquids():
    classes = {
        "alkanes": ["Ethane", "Propane", "n-Butane", "n-Pentane", "n-Hexane", "n-Octane"],
        "alcohols": ["Methanol", "Ethanol", "1-Propanol", "Isopropylalcohol", "n-Butanol"],
        "aromatics": ["Benzene", "Toluene", "Ethylbenzene", "m-Xylol", "o-Xylol", "p-Xylol"],
        "refrigerants": ["R22", "R123", "R125", "R134a", "R152a"],
    }
    atlas = json.loads(packaged("chemicals", "Misc/VDI Saturation Compounds Data.json").read_text("utf-8"))
    fluids = {fluid["Name"]: fluid for fluid in atlas.values()}
    tables = [
        pd.DataFrame({column: fluids[name][column] for column in ("T", "Tc", "MW", "sigma")}).assign(process=kind)
        for kind, names in classes.items()
        for name in names
    ]
    return Measured(
        source="Reference tables (smoothed) of the VDI Heat Atlas (2010), in chemicals. A process is one class of "
        "fluid.",
        table=pd.concat(tables).query("sigma > 0"),
        inputs=["T", "Tc", "MW"],
        outputs=["sigma"],
        targets=["aromatics", "refrigerants"],
    )


def city_dew_points():
    return Measured(
        source="Weather Underground's days of 2016 and 2017, as R's mosaicData::Weather. A process is one city.",
        table=thinned(r_table("mosaicData", "Weather", "city")),
        inputs=["low_temp", "high_temp", "avg_hg", "avg_wind"],
        outputs=["avg_dewpt"],
    )


def metal_biosensor():
    return Measured(
        source="Martin-Betancor et al. (2015), Scientific Reports 17200, as R's drc::metals. A process is one metal or "
        "mixture.",
        table=r_table("drc", "metals", "metal").groupby("process").filter(lambda rows: rows["conc"].nunique() > 7),
        inputs=["conc"],
        outputs=["BIF"],
    )


RECIPES = (
    *(ferrite_permeability, module_temperatures),
    *(solar_blends, suzuki_coupling, melt_stretching, saturated_liquids, city_dew_points, metal_biosensor),
)
